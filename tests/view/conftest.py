import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("TARSUS_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        reason = "There is no chromium on the PATH, and TARSUS_BROWSER names none."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        software_gl = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        # Only WebGL needs the emulated graphics card. The rest of a page is drawn faster without it.
        software_gl += ["--disable-gpu-compositing", "--disable-gpu-rasterization"]
        yield playwright.chromium.launch(executable_path=program, args=software_gl)
