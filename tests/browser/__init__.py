"""The web page, driven in headless Chromium."""
