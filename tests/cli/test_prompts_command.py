import json

import pytest


@pytest.fixture
def prompt_list(tmp_path):
    path = tmp_path / "prompts.txt"
    path.write_bytes("ಮನೆ\r\n\r\nಸೂರ್ಯ ಬಂದ\r\nhello\x1b[2J\r\n".encode("utf-8-sig"))
    return path


def test_says_why_each_word_is_flagged(samevoice, prompt_list):
    printed = samevoice("prompts", prompt_list)
    assert printed.out.splitlines() == [
        "1. ok: ಮನೆ",
        "3. flagged: ಸೂರ್ಯ ಬಂದ",
        "    ಸೂರ್ಯ: arka: ರ್ಯ has r before a consonant",
        "4. not Kannada: hello\\x1b[2J",
    ]
    assert (printed.status, printed.err) == (0, "1 of 3 prompts are suitable\n")


def test_suitable_prompts_make_a_new_list(samevoice, prompt_list):
    assert samevoice("prompts", prompt_list, "--suitable").out == "ಮನೆ\n"


def test_json(samevoice, prompt_list):
    rows = [json.loads(line) for line in samevoice("prompts", prompt_list, "--json").out.splitlines()]
    assert [(row["line"], row["suitable"]) for row in rows] == [(1, True), (3, False), (4, False)]
    assert rows[1]["flags"][0]["rule"] == "arka"


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\n\n", "holds no prompts"), (b"caf\xe9\n", "is not UTF-8")]
)
def test_bad_lists_are_named(samevoice, tmp_path, content, cause):
    (tmp_path / "bad.txt").write_bytes(content)
    printed = samevoice("prompts", tmp_path / "bad.txt")
    assert printed.status == 1
    assert f"bad.txt: {cause}" in printed.err
