// Streamlit's links drop the query, so one that is opened in a new tab would lose its study.
window.sufoLinks ??= ["pointerover", "pointerdown", "focusin"].map((kind) =>
  document.addEventListener(kind, nameStudy, true),
);

function nameStudy({ target }) {
  const link = target.closest?.("a[href]:not(.sufo-link, [download])");
  const study = new URLSearchParams(location.search).get("study");
  if (!link || !study || link.origin !== location.origin) return;
  const address = new URL(link.href);
  address.searchParams.set("study", study);
  link.href = address;
}
