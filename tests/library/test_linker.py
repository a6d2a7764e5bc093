"""Which definitions of several files are one, and which get other names."""

from ndport.translator.targets.library.linker import Definition, Lexicon, link

LEXICON = Lexicon(r'"[^"]*"', "//.*")


def linked(*files, reserved=()):
    definitions = [
        [Definition(text, (text.split()[0],), is_macro=text[0].isupper()) for text in file]
        for file in files
    ]
    return [each.text for each in link(definitions, LEXICON, reserved)]


def test_equal_code_is_one_definition_only_if_all_that_it_uses_is_equal():
    first = ["table = 1", "f = table // mine", "g = 5"]
    second = ["table = 2", 'f = table "table"', "g = 5 // other words", "h = f g"]
    third = ["table = 2", "f = table"]
    assert linked(first, second, third) == [
        *first,
        *("table_2 = 2", 'f_2 = table_2 "table"', "h = f_2 g", "f_3 = table_2"),
    ]


def test_a_new_name_is_in_no_file_and_a_macro_reaches_no_other_files_variable():
    assert linked(["f = 1"], ["f = f_2"], reserved=["f"]) == ["f_body = 1", "f_3 = f_2"]
    assert linked(["N = 3", "f = N"], ["g (N) N"]) == ["N_2 = 3", "f = N_2", "g (N) N"]
    assert linked(["N = 3", "f = N"], ["N = 3", "g = N"]) == ["N = 3", "f = N", "g = N"]
