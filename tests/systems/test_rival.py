import random
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from stages import predict
from stages.core.stories import Story
from stages.inputs.corpus import read_corpus
from stages.inputs.table import as_table, write_table
from stages.nn import contests
from stages.workspace import paths
from tests.support import SAMPLE, make_system, sample, save

pytestmark = pytest.mark.slow

DEV = sample("dev")


def trained(checkpoint, name="rival", **settings):
    system = make_system(name, checkpoint, **{"training.learning_rate": 5e-3}, **settings)
    system.fit(sample("train", 32), DEV)
    return system


@pytest.fixture(params=["rival", "flan"])
def rival(request, tiny, tiny_of, scratch):
    return trained(tiny if request.param == "rival" else tiny_of("flan"), request.param)


def test_shuffling_the_rows_changes_no_prediction(rival):
    order = random.Random(0).sample(range(30), 30)
    expected = rival.predict(DEV.stories)
    assert rival.predict([DEV.stories[i] for i in order]) == [expected[i] for i in order]


def test_renaming_the_ids_changes_no_prediction(rival, scratch):
    save(rival, paths.model("rival"), {})
    table, found = as_table(read_corpus(SAMPLE / "dev.json")), []
    for ids in (table["id"].tolist(), [f"row{n * 7 % 30}" for n in range(30)]):
        write_table(paths.prepared("dev"), table.assign(id=ids).sort_values("id"))
        predicted = predict.predict("rival", paths.model("rival"), "dev", scratch)
        found.append([predicted[row] for row in ids])
    assert found[0] == found[1]


def test_a_rating_depends_on_its_rivals_however_many(rival):
    first, second = DEV.stories[:2]
    third = replace(first, judged_meaning="an awkward situation")
    (lone,), paired, three = (rival.predict([first, second, third][:n]) for n in (1, 2, 3))
    assert all(1 < rating < 5 for rating in (lone, *paired, *three))
    assert len({round(r, 4) for r in (lone, paired[0], three[0])}) == 3
    assert rival.predict([first, first]) == pytest.approx([lone, lone], abs=1e-5)


def test_rivals_means_equal_those_taken_pair_by_pair():
    chooser = random.Random(0)
    by_story = [chooser.choices("abc", k=chooser.randint(1, 6)) for _ in range(40)]
    senses = [(i, sense) for i, story in enumerate(by_story) for sense in story]
    values = torch.randn(len(senses), 3, generator=torch.manual_seed(0))
    rivals = torch.tensor([[i == j and a != b for j, b in senses] for i, a in senses]).float()
    means, contested = contests.rival_means(values, by_story)
    torch.testing.assert_close(means, rivals @ values / rivals.sum(1, keepdim=True).clamp(min=1))
    assert contested[:, 0].equal(rivals.any(1))


def test_many_senses_are_read_once_each_in_batches_of_the_usual_size(rival, monkeypatch):
    many = [replace(DEV.stories[0], judged_meaning=f"sense {n}") for n in range(100)]
    expected, sizes, features = rival.predict([*many, *DEV.stories]), [], rival.features
    counting = replace(rival.contests, features=lambda r: sizes.append(len(r)) or features(r))
    monkeypatch.setattr(contests, "ROWS_HELD", 7)
    assert counting.predict([*many, *DEV.stories]) == pytest.approx(expected, abs=1e-4)
    assert (sum(sizes), max(sizes)) == (130, 16)


def test_untrained_flan_answers_by_stock_t5s_yes_and_no(scratch):
    system = make_system("flan")
    stock = AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")
    story = Story("bank", "a slope", "a steep bank", "A bank is a bank.", "She left the Banks.", "")
    row, decode = system.encode(story), system.encoder.tokenizer.decode
    question = 'Does "bank" here mean "a slope", as in "a steep bank"? Yes or no?'
    pooled = [decode([row.tokens.ids[i] for i in part]) for part in row.parts]
    assert pooled == [question, "Banks", "bank"]
    logits = stock(torch.tensor([row.tokens.ids]), decoder_input_ids=torch.tensor([[0]])).logits
    yes, no = logits[0, 0, system.encoder.tokenizer.convert_tokens_to_ids(["▁yes", "▁no"])]
    assert system.features([row])[0, -1].item() == pytest.approx((yes - no).item(), abs=1e-3)


def test_the_control_reads_no_rival(tiny, scratch):
    control = trained(tiny, use_rivals=False)
    assert control.predict(DEV.stories)[0] == pytest.approx(control.predict(DEV.stories[:1])[0])


@pytest.mark.parametrize("precontext", ["", "A bank is a bank."])
def test_the_homonym_is_pooled_from_the_target_sentence_and_the_claim(precontext, scratch):
    system = make_system("rival", **{"encoder.layers": 2, "encoder.frozen_layers": 1})
    story = Story("bank", "a slope", "a steep bank", precontext, "She left the Banks.", "A bank!")
    row = system.encode(story)
    pooled = [
        system.encoder.tokenizer.decode([row.tokens.ids[i] for i in part]) for part in row.parts
    ]
    assert pooled == ["[CLS]", 'Here "bank" means a slope, as in: a steep bank', "Banks", "bank"]
    assert row.parts[3][0] == row.parts[1][2]
