import random
from dataclasses import replace

import pytest

from stages import predict
from stages.core.stories import Story
from stages.inputs.corpus import read_corpus
from stages.inputs.table import as_table, write_table
from stages.workspace import paths
from tests.support import SAMPLE, make_system, sample, save

DEV = sample("dev")


def trained(tiny, **settings):
    system = make_system("rival", tiny, **{"training.learning_rate": 5e-3}, **settings)
    system.fit(sample("train", 32), DEV)
    return system


@pytest.fixture
def rival(tiny, scratch):
    return trained(tiny)


def test_shuffling_the_rows_changes_no_prediction(rival):
    order = random.Random(0).sample(range(30), 30)
    expected = rival.predict(DEV.stories)
    assert rival.predict([DEV.stories[i] for i in order]) == [expected[i] for i in order]


def test_renaming_the_ids_changes_no_prediction(rival, scratch):
    save(rival, paths.model("rival"), {})
    table, found = as_table(read_corpus(SAMPLE / "dev.json")), []
    for ids in (table["id"].tolist(), [f"row{n * 7 % 30}" for n in range(30)]):
        write_table(paths.prepared("dev"), table.assign(id=ids).sort_values("id"))
        predicted = predict.predict("rival", paths.model("rival"), "dev")
        found.append([predicted[row] for row in ids])
    assert found[0] == found[1]


def test_a_rating_depends_on_its_rivals_however_many(rival):
    first, second = DEV.stories[:2]
    third = replace(first, judged_meaning="an awkward situation")
    (lone,), paired, three = (rival.predict([first, second, third][:n]) for n in (1, 2, 3))
    assert all(1 < rating < 5 for rating in (lone, *paired, *three))
    assert len({round(r, 4) for r in (lone, paired[0], three[0])}) == 3
    assert rival.predict([first, first]) == pytest.approx([lone, lone], abs=1e-5)


def test_the_control_reads_no_rival(tiny, scratch):
    control = trained(tiny, use_rivals=False)
    assert control.predict(DEV.stories)[0] == pytest.approx(control.predict(DEV.stories[:1])[0])


@pytest.mark.parametrize("precontext", ["", "A bank is a bank."])
def test_the_homonym_is_pooled_from_the_target_sentence_and_the_claim(precontext, scratch):
    system = make_system("rival", **{"encoder.layers": 2, "encoder.frozen_layers": 1})
    story = Story("bank", "a slope", "a steep bank", precontext, "She left the Banks.", "A bank!")
    row = system.row(story)
    pooled = [system.tokenizer.decode([row.tokens.ids[i] for i in part]) for part in row.parts]
    assert pooled == ["[CLS]", 'Here "bank" means a slope, as in: a steep bank', "Banks", "bank"]
    assert row.parts[3][0] == row.parts[1][2]
