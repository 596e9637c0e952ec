// On the error index: show the entries whose messages are most like the one that was pasted.
document.getElementById("error-filter")?.addEventListener("input", ({ target }) => {
  const wordsOf = (text) => new Set(text.toLowerCase().match(/[a-z_]{2,}/g));
  const entries = [...document.querySelectorAll("section > .mistake")].map((element) => ({
    element,
    words: wordsOf(element.firstChild.textContent),
  }));
  // A word that few messages have counts for more.
  const rarity = (word) => 1 / Math.sqrt(entries.filter(({ words }) => words.has(word)).length || 4);
  const weight = (words) => [...words].reduce((sum, word) => sum + rarity(word), 0);
  const asked = wordsOf(target.value);
  const best = entries
    .map(({ element, words }) => {
      const shared = weight([...words].filter((word) => asked.has(word)));
      return { element, likeness: shared / Math.sqrt(weight(words) * weight(asked)) };
    })
    .filter(({ likeness }) => likeness > 0.3)
    .sort((one, other) => other.likeness - one.likeness)
    .slice(0, 4);
  const matches = document.getElementById("error-matches");
  matches.replaceChildren(...best.map(({ element }) => element.cloneNode(true)));
  if (asked.size && !best.length) matches.textContent = matches.dataset.none;
});
