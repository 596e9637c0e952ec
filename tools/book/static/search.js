// Sphinx fetches each result's page for an excerpt, which a browser refuses on file://.
DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";

// Sphinx's search calls this to cut up a query. search.py says how Chinese is indexed.
function splitQuery(query) {
  const pairs = (run) => (run.length < 3 ? [run] : [...run.slice(1)].map((last, n) => run[n] + last));
  const isIndexed = (term) => term in Search._index.terms || term in Search._index.titleterms;
  const chinese = (run) => {
    if (pairs(run).every(isIndexed)) return pairs(run);
    // No page has this phrase, so look for its words. Among those, one character says little.
    const words = [...new Intl.Segmenter("zh", { granularity: "word" }).segment(run)];
    const terms = words.flatMap((word) => pairs(word.segment)).filter((term) => term.length > 1);
    return terms.some(isIndexed) ? terms.filter(isIndexed) : pairs(run);
  };
  const questionWords = /为什么|什么是|是什么|怎么办|如何|怎么|怎样/g;
  return [
    ...(query.replace(questionWords, " ").match(/[\u3400-\u9fff]+/g) ?? []).flatMap(chinese),
    ...(query.replace(/[\u3400-\u9fff]/g, " ").match(/[\p{Letter}\p{Number}_]+/gu) ?? []),
  ];
}

// Of the pages that have a word, the lesson is where it is explained.
addEventListener("DOMContentLoaded", () => {
  if (window.Scorer) Scorer.score = ([page, , , , score]) => score + /^\d\d_(\w+)\/\1$/.test(page);
}, { capture: true });
