// With ?slides in its address, a lesson's page shows a screenful of its blocks at a time.
// They stay where they are, so predictions, sliders and the theme work as on the page.
(() => {
  const controls = document.getElementById("slide-controls");
  if (!controls || !new URLSearchParams(location.search).has("slides")) return;
  const article = document.querySelector("article");
  const blocks = [...article.querySelectorAll("section > :not(section, span, .toctree-wrapper)")].filter(
    (block) => !block.querySelector("#show-slides"),
  );
  const isHeading = (block) => block?.matches("h1, h2, h3");
  const isQuestion = (block) => block?.nextElementSibling?.matches(".choices");
  const isProse = (block) => block.matches("p") && !block.querySelector("img");
  let slides = [];
  let current = 0;

  function display(slide) {
    for (const block of blocks) block.classList.toggle("off-slide", !slide.includes(block));
  }

  // Blocks that belong together: a heading or a paragraph goes with what it introduces.
  function steps() {
    const found = [];
    blocks.forEach((block, n) => {
      const before = blocks[n - 1];
      const follows = isHeading(before) || (before && isProse(before) && !isProse(block));
      if (follows && !isHeading(block)) found.at(-1).push(block);
      else found.push([block]);
    });
    return found;
  }

  // A section starts a slide. So does the code after a prediction, whose output gives it away.
  function paginate() {
    article.style.removeProperty("--shrink");
    slides = [];
    for (const step of steps()) {
      const last = slides.at(-1);
      display([...(last ?? []), ...step]);
      const fits = last && article.scrollHeight <= article.clientHeight;
      const stands = isHeading(step[0]) || step.some(isQuestion) || last?.at(-1).matches(".choices");
      if (fits && !stands) last.push(...step);
      else slides.push(step);
    }
  }

  function show(number) {
    current = Math.max(0, Math.min(number, slides.length - 1));
    display(slides[current]);
    // A step that is too tall is made smaller. Beyond that, it scrolls.
    for (const shrink of [1, 0.9, 0.8, 0.7, 0.6]) {
      article.style.setProperty("--shrink", shrink);
      if (article.scrollHeight <= article.clientHeight || innerWidth < innerHeight) break;
    }
    article.scrollTop = 0;
    const heading = slides[current][0].closest("section").querySelector("h1, h2, h3");
    controls.querySelector("#slide-section").textContent = heading.textContent.replace(/¶$/, "");
    controls.querySelector("#slide-number").textContent = `${current + 1} / ${slides.length}`;
    history.replaceState(null, "", `?slides=${current + 1}`);
  }

  document.body.classList.add("slides");
  controls.hidden = false;
  document.body.append(controls);
  addEventListener("load", () => {
    paginate();
    show((parseInt(new URLSearchParams(location.search).get("slides")) || 1) - 1);
    addEventListener("resize", () => {
      const first = slides[current][0];
      paginate();
      show(slides.findIndex((slide) => slide.includes(first)));
    });
  });
  controls.querySelector("#slide-previous").onclick = () => show(current - 1);
  controls.querySelector("#slide-next").onclick = () => show(current + 1);
  addEventListener("keydown", (event) => {
    const moves = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1, Home: -1e3, End: 1e3 };
    if (!event.target.matches("summary, button")) moves[" "] = event.shiftKey ? -1 : 1;
    if (event.key === "Escape") controls.querySelector("a").click();
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(current + moves[event.key]);
  });
})();
