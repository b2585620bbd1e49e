// Renews the page in place, so that open lists and scroll positions stay as they are.
const SECONDS = 5;
let shown = document.querySelector("main").innerHTML;

async function refresh() {
  // Not location.href: fetch refuses an address that holds a login.
  const response = await fetch(location.origin + location.pathname);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (fresh.innerHTML === shown || !getSelection().isCollapsed) return;
  shown = fresh.innerHTML;
  const old = document.querySelector("main");
  const twin = (element) => fresh.querySelector(`#${element.id}`);
  for (const list of old.querySelectorAll("details[open]")) twin(list)?.setAttribute("open", "");
  const scrolled = [...old.querySelectorAll(".scroll")].map((box) => [twin(box), box.scrollTop]);
  old.replaceWith(fresh);
  for (const [box, top] of scrolled) box?.scrollTo(0, top);
}

async function tick() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(tick, 1000 * SECONDS);
}

setTimeout(tick, 1000 * SECONDS);
