import pytest

from tests.test_docs import ROOT


def test_a_whole_distribution_is_checked(site, cli):
    site.install_editable(ROOT / "plugins" / "cuefusion-example")
    result = cli("check-plugin", "Cuefusion_Example")
    assert result.exit_code == 0, result.output
    for subject in ("cue color-moments", "learner least-squares", "recipe moments"):
        assert subject in result.stdout


def test_a_failure_gives_the_line_and_exit_status_1(site, cli):
    site.provide("acme", "cue", "faulty", "class It(Cue):\n  def extract(self, sample):\n    return sample.gray")
    result = cli("check-plugin", "faulty")
    assert result.exit_code == 1
    assert "no attribute 'gray'" in result.stdout
    assert "part.py, line 6" in result.stdout
    assert " 1 failed" in result.stdout


@pytest.mark.parametrize(("name", "status", "message"), [("acme", 1, "SystemExit"), ("svn", 2, "Did you mean 'svm'?")])
def test_what_cannot_be_checked_is_explained(site, cli, name, status, message):
    site.install("acme", "raise SystemExit")
    result = cli("check-plugin", name)
    assert result.exit_code == status
    assert message in result.stderr
