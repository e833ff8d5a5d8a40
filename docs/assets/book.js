// What the pages do in the reader's browser, beyond what the theme does.

const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// MathJax 3 breaks no lines. So group a formula into pieces, each of which starts at a relation,
// a sum or a wide space, and let the browser break between those.
function breakFormula(math) {
  const formula = math.querySelector(":scope > mjx-mstyle:only-child") ?? math;
  let piece;
  for (const part of [...formula.children]) {
    const operator = part.matches('mjx-mo:is([space="3"], [space="4"])');
    if (!piece || operator || piece.lastChild.matches("mjx-mstyle:has(> mjx-mspace[style*='em'])")) {
      piece = formula.appendChild(make("span", { className: "irkit-piece" }));
    }
    piece.append(part);
  }
}

// A full stop after a formula must not start the next line.
function keepPunctuation(formula) {
  const text = formula.nextSibling;
  if (/^[.,;:)?]/.test(text?.data ?? "")) {
    text.splitText(1);
    formula.append(text);
  }
}

// A long name in code may break between its words, and not in the middle of one.
function breakName(code) {
  if (code.textContent.length < 18) return;
  const parts = code.textContent.split(/(?<=[a-z]{2}[._/(])(?=[a-zA-Z])|(?<=[a-z]{4})(?=[A-Z][a-z]{3})/);
  code.replaceChildren(...parts.flatMap((part, i) => (i ? [make("wbr"), part] : part)));
}

// Phones hide their scrollbars, so say in words when a box holds more than it shows.
function markOverflow(box) {
  const sign = make("div", { className: "irkit-more", textContent: "Scroll sideways for the rest →" });
  const outer = box.closest("div.math") ?? box;
  new ResizeObserver(() => {
    const cut = box.scrollWidth > box.clientWidth + 1;
    box.tabIndex = cut ? 0 : -1;
    cut ? outer.before(sign) : sign.remove();
  }).observe(box);
}

function addEnlarging(picture) {
  const holder = picture.closest(".irkit-slider > div") ?? picture.closest("a") ?? picture;
  const button = make("button", { className: "btn btn-sm irkit-enlarge", textContent: "⤢ Enlarge" });
  holder.after(button);
  button.onclick = holder.onclick = (event) => {
    event.preventDefault();
    const { src, alt, naturalWidth } = holder.querySelector("img:not([hidden])") ?? picture;
    const width = Math.max(naturalWidth, Math.min(2 * naturalWidth, 0.9 * innerWidth));
    const dialog = make("dialog", { className: "irkit-large", ariaLabel: "Enlarged figure" });
    dialog.append(
      make("button", { className: "btn btn-sm btn-dark", textContent: "Close" }),
      make("img", { src, alt, width, className: "dark-light" }),
    );
    dialog.onclick = () => dialog.close();
    dialog.onclose = () => dialog.remove();
    document.body.appendChild(dialog).showModal();
  };
}

// Only the browser knows for sure where the site is, for the install line and a notebook's links.
function useTrueAddress(box) {
  const escaped = (sign) => "%" + sign.charCodeAt(0).toString(16);
  const site = new URL("..", location).href.replace(/[^\w.~:/%[\]-]/g, escaped);
  const moved = (text) =>
    ["@ ", "](<"].reduce((t, lead) => t.replaceAll(`${lead}${box.dataset.site}/`, lead + site), text);
  const line = box.querySelector("pre");
  line.textContent = moved(line.textContent);

  const link = box.querySelector("a[download]");
  if (location.protocol === "file:") return; // A page that is a local file may fetch nothing.
  link.onclick = async (event) => {
    event.preventDefault();
    const notebook = new Blob([moved(await (await fetch(link.href)).text())], { type: "application/x-ipynb+json" });
    const download = decodeURIComponent(link.getAttribute("href"));
    make("a", { href: URL.createObjectURL(notebook), download }).click();
  };
}

addEventListener("DOMContentLoaded", () => {
  all("article code span.pre").forEach(breakName);
  all(".irkit-run").forEach(useTrueAddress);
  all("article img:not([hidden])").forEach(addEnlarging);
  all("article :is(.pst-scrollable-table-container, .output pre)").forEach(markOverflow);
});

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  all("article mjx-math").forEach(breakFormula);
  all("article span.math").forEach(keepPunctuation);
  all("article div.math mjx-container").forEach(markOverflow);
});

// On a phone, the list of sections would go on covering the one that was chosen.
addEventListener("hashchange", () => all("dialog[open]").forEach((dialog) => dialog.close()));

// Paper is white, whatever the theme.
addEventListener("beforeprint", () => {
  const { dataset } = document.documentElement;
  const { theme } = dataset;
  dataset.theme = "light";
  addEventListener("afterprint", () => (dataset.theme = theme), { once: true });
});
