async () => {
  // What a reader would find wrong with the page as it is laid out now.
  for (let i = 0; i < 3; i++) {
    document.getAnimations().forEach((animation) => animation.finish());
    await new Promise(requestAnimationFrame);
  }
  const article = document.querySelector("article");
  const shown = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  const inside = [...article.querySelectorAll("*")].filter((e) => !e.closest("mjx-math *, mjx-assistive-mml") && shown(e));
  const name = (element) => `${element.tagName}: ${element.textContent.trim().slice(0, 40)}`;

  const rgba = (colour) => [...colour.match(/[\d.]+/g).map(Number), 1].slice(0, 4);
  const over = ([r, g, b, a], below) => [r, g, b].map((c, i) => a * c + (1 - a) * below[i]);
  const ground = (e) => (e ? over(rgba(getComputedStyle(e).backgroundColor), ground(e.parentElement)) : [255, 255, 255]);
  const linear = (c) => (c <= 10.3 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  const contrast = (element) => {
    const below = ground(element);
    const pair = [below, over(rgba(getComputedStyle(element).color), below)].map(luminance);
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  };
  const hasText = (e) => e.tagName == "MJX-MATH" || [...e.childNodes].some((n) => n.nodeType == 3 && n.data.trim());

  const scrolls = (e) => e.clientWidth > 1 && getComputedStyle(e).overflowX != "visible";
  const cut = inside.filter((e) => scrolls(e) && e.scrollWidth > e.clientWidth + 1);
  const signed = (e) => (e.closest("div.math") ?? e).previousElementSibling?.matches(".irkit-more");
  const inScroller = (e) => cut.some((box) => box.contains(e));
  const edge = article.getBoundingClientRect().right + 1;
  // Only a narrow screen may scroll a table, and then it must say so.
  const mayScroll = matchMedia("screen and (width < 1280px)").matches;
  const faults = {
    faint: inside.filter((e) => hasText(e) && contrast(e) < 4.5).map((e) => `${name(e)} ${contrast(e).toFixed(1)}`),
    dimmed: inside.filter((e) => e.tagName == "IMG" && getComputedStyle(e).filter != "none").map((e) => e.alt),
    cut: cut.filter((e) => !(mayScroll && signed(e))).map(name),
    outside: inside.filter((e) => hasText(e) && !inScroller(e) && e.getBoundingClientRect().right > edge).map(name),
    scrollingFormulas: inside.filter((e) => e.matches("span.math, span.math *") && scrolls(e)).map(name),
    tooWide: [document.documentElement].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.scrollWidth),
  };
  return Object.fromEntries(Object.entries(faults).filter(([, found]) => found.length));
}
