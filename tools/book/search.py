"""Search that works in Chinese, which has no spaces between its words.

Sphinx indexes Chinese by jieba's words, but a browser cannot cut a query in the same way. So this
indexes each character and each pair of neighbours, and static/search.js asks for the same.
"""

import re

from sphinx.search.en import SearchEnglish

_CHINESE = re.compile(r"[\u3400-\u9fff]+")


class SearchChinese(SearchEnglish):
    """Names in code are still stemmed as English."""

    lang = "zh"

    def split(self, input: str) -> list[str]:
        words = super().split(_CHINESE.sub(" ", input))
        for run in _CHINESE.findall(input):
            words += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        return words
