import matplotlib

from samestep.render import figures
from samestep.render.html import render_page
from support.browser import browser


def test_a_name_is_not_parsed_as_a_formula_and_no_global_state_changes():
    def paint(figure):
        axes = figure.subplots()
        axes.plot([1, 2], label=figures.label(r"_$\broken{$ 수정"))
        assert len(axes.legend().get_texts()) == 1

    before = dict(matplotlib.rcParams)
    assert figures.draw(paint).startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before


def test_a_long_label_keeps_both_ends():
    shown = figures.label("start" + "x" * 100 + "seed3", 30)
    assert (shown[:5], shown[-5:], len(shown)) == ("start", "seed3", 30)


def test_the_page_policy_stops_scripts_and_outside_files(tmp_path):
    (tmp_path / "outside.png").write_bytes(figures.draw(lambda figure: None, 1, 1))
    smuggled = '<script>document.title = "ran"</script><img alt="x" src="outside.png"></main>'
    (tmp_path / "page.html").write_text(render_page("base.html").replace("</main>", smuggled))
    with browser(tmp_path) as page:
        page.open(tmp_path / "page.html")
        assert page.evaluate("document.title") == ""
        assert "broken x" in page.problems
