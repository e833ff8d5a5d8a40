from html.parser import HTMLParser

from matplotlib.figure import Figure

from irkit.book import slider


def test_labels_and_captions_stay_text(monkeypatch):
    shown, tags, text = [], [], '"><b>1 < 2 & 3</b>'
    monkeypatch.setitem(slider.__globals__, "display", lambda data, raw: shown.append(data))
    slider({text: Figure((1, 1)), "plain": Figure((1, 1))}, caption=text, alt=text)
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(shown[0]["text/html"])
    assert "b" not in dict(tags)
    assert [found["data-label"] for tag, found in tags if tag == "img"] == [text, "plain"]
