import pytest

from cuefusion import FusionClassifier
from cuefusion.cli import COMMANDS
from tests.synthetic import table_views


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, cli):
    assert cli(command, "--help").stdout.startswith("Usage:")


def test_describe_gives_settings_and_defaults(cli):
    text = cli("describe", "color-histogram").stdout
    assert "cue cuefusion:color-histogram" in text
    assert ["bins", "8"] in [line.split() for line in text.splitlines()]


def test_a_described_recipe_can_be_used_as_one(cli, tmp_path):
    (tmp_path / "copy.toml").write_text(cli("describe", "das-eth80").stdout)
    assert (
        FusionClassifier.from_recipe(tmp_path / "copy.toml").branches
        == FusionClassifier.from_recipe("das-eth80").branches
    )


def test_an_unknown_name_is_bad_usage(cli):
    result = cli("describe", "chi3")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Did you mean 'chi2'?" in result.stderr


def test_inspect_shows_weights_and_spells_out_control_characters(cli, tmp_path):
    views, labels = table_views(n_classes=2)
    model = FusionClassifier().fit(views, ["\x1b[2Jwiped" if label else "plain" for label in labels])
    model.save(tmp_path / "model")
    text = cli("inspect", tmp_path / "model").stdout
    assert r"\x1b[2Jwiped" in text
    assert f"{model.weights_['a']:.1%}" in text
