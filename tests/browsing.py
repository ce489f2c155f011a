"""Open a report in a real browser, offline, for tests marked ``browser``."""

import shutil
from dataclasses import dataclass

from playwright.sync_api import sync_playwright


@dataclass
class Seen:
    title: str
    text: str
    figures: int


def open_report(path, screenshot=None):
    """Return what a reader sees, having checked that the page is whole, runs nothing and requests nothing."""
    requests, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 1000, "height": 900}).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.resolve().as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(panel => panel.open = true)")
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert not errors
        assert all(widths)
        for link in page.locator("nav a").all():
            assert page.locator(f"h2{link.get_attribute('href')}").inner_text() == link.inner_text()
        assert page.locator("script, iframe, pre").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        if screenshot:
            page.screenshot(path=screenshot, full_page=True)
        return Seen(page.title(), page.inner_text("body"), len(widths))
