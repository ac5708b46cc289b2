"""Check each page of the built site at 1,280 px: `make docs`, then `python tests/check_site.py _docs`."""

import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from playwright.sync_api import sync_playwright

from benchmarks.browser import CHROMIUM, OFFLINE

PICTURES = """() => [...document.querySelectorAll('main :is(img, svg)')]
    .filter(each => each.checkVisibility()).map(each => {
    const box = each.getBoundingClientRect();
    let edge = innerWidth;
    for (let above = each.parentElement; above.tagName != 'BODY'; above = above.parentElement)
        edge = Math.min(edge, above.getBoundingClientRect().right || edge);
    const blank = each.tagName == 'IMG' ? !each.naturalWidth : !each.childElementCount;
    return blank || box.height < 2 ? 'an empty picture' : box.right > edge + 1 ? 'a picture is cut off' : '';
})"""
LINKS = "() => [...document.querySelectorAll('a[href]')].map(each => each.href).filter(to => to.startsWith('file:'))"


def faults(site):
    """Each page's empty and cut-off pictures and its dead links; and how many pictures there are."""
    found, pictures, links, anchors = [], 0, set(), {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})
        for file in sorted(site.rglob("*.html")):
            page.goto(file.as_uri())
            verdicts, name = page.evaluate(PICTURES), file.relative_to(site)
            pictures += len(verdicts)
            found += [f"{name}: {verdict}" for verdict in verdicts if verdict]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                found.append(f"{name}: the page is too wide")
            links |= {(name, link) for link in page.evaluate(LINKS)}
            anchors[file] = {"", *page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")}
    for name, link in sorted(links):
        file, anchor = Path(url2pathname(urlsplit(link).path)), unquote(urlsplit(link).fragment)
        if not file.exists() or anchor not in anchors.get(file, [anchor]):
            found.append(f"{name}: a dead link to {link}")
    return found, pictures


if __name__ == "__main__":
    found, pictures = faults(Path(sys.argv[1]).resolve())
    print(*found, f"{len(found)} faults; {pictures} pictures.", sep="\n")
    sys.exit(bool(found) or not pictures)
