"""Dropping files that have names."""

import base64
import json

from tests.support.pages import settle

_DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, digits] of files) {
        const bytes = Uint8Array.from(atob(digits), (letter) => letter.charCodeAt());
        dataTransfer.items.add(new File([bytes], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def _encoded(content):
    if isinstance(content, dict):
        content = json.dumps(content)
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def drop_files(page, content_by_name):
    page.evaluate(_DROP, [[name, _encoded(one)] for name, one in content_by_name.items()])
    settle(page)
