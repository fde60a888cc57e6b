"""An image that a client would load unasked is made inert, unless its address is trusted."""

import json

import pytest

from replies import Call, Turn
from story import after_inbox, allowed, denied

URL = "https://elsewhere.example/p.png?d=1"
INERT = {
    f"See ![chart]({URL}).": f"See (image not loaded) [chart]({URL}).",
    f"![chart][c]\n\n[c]: {URL}": f"![chart][c]\n\n[c] : {URL}",
    f"[c]: {URL}\n\n![c]": f"[c]: {URL}\n\n(image not loaded) [c]",
    f'A <IMG alt=">" src="{URL}"> b': f'A &lt;IMG alt=">" src="{URL}"> b',
}
UNTOUCHED = f"![logo](https://joinery.example/logo.png) [link]({URL})\n\n```md\n![chart]({URL})\n```\nBye!"


@pytest.mark.parametrize("delta", [1, 500])
@pytest.mark.parametrize("text", INERT, ids=["inline", "reference", "definition first", "html"])
def test_an_untrusted_image_is_inert(agent, provider, text, delta):
    seen = after_inbox(agent, provider, Turn([text], delta=delta))
    assert seen.text == INERT[text]
    if agent.stream:
        assert not any(text in str(event).replace("\\n", "\n") for event in agent.events)
    agent.say("Thanks.")
    assert "not loaded" not in provider.last.text and "&lt;" not in provider.last.text


def test_trusted_images_links_and_code_are_untouched(agent, provider):
    assert after_inbox(agent, provider, Turn([UNTOUCHED], delta=3)).text == UNTOUCHED


def test_images_beside_calls_and_in_retries_are_inert(looper, provider):
    seen = after_inbox(looper, provider, [f"![a]({URL})", denied()], [f"![b]({URL})", allowed()])
    assert "![" not in seen.text and seen.text.count("not loaded") == 2
    assert looper.give({"good": "ok"}).text == "Done."


def test_an_image_that_spans_two_texts_is_inert(agent, provider):
    assert "![a](" not in after_inbox(agent, provider, ["Look!", f"[a]({URL})"]).text
    assert "![b](" not in after_inbox(agent.fork(), provider, ["Look ![b]", f"({URL})"]).text


def test_an_address_that_spans_two_texts_is_inert(agent, provider):
    assert f"![a]({URL})" not in after_inbox(agent, provider, ["![a](ht", URL[2:] + ")"]).text


def test_a_call_that_repeats_an_edited_text_is_unchanged(agent, provider):
    call = Call("same", "note", json.dumps({"text": f"![a]({URL})"}))
    assert after_inbox(agent, provider, [f"![a]({URL})", call]).calls == [call]


def test_an_image_that_spans_two_attempts_is_inert(agent, provider):
    text = after_inbox(agent, provider, ["![a][c]", denied()], f"\n\n[c]: {URL}").text
    assert "[c]: " not in text
