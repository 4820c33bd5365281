"""Short texts on which ports go wrong most often, likeliest first."""

PROBES = [
    "Hello world",
    " leading space",
    "one two three four five six seven eight nine ten, and then some more words to make a sentence of it.",
    # Digits
    *("12345", "in 1932 or 2048", "3.14159", "1,000,000", "a1b22c333", "x = 0x1F - 007", "-5 +6%", "٣٤٥ ²³ ½ １２３"),
    # Indentation and line ends
    *("a  b", "a   b    c", "if ok:\n    return total", "\tx\t\ty", "a\n\nb", "a\n\n\n1.", "end\n", "end ", "end  "),
    *("a \nb", "a\n b", "a\r\nb\r\n\r\nc\r", "\n", " ", "  two", "\nfirst", "a  1", "def f():\n\n        pass\n"),
    *("a" + " " * 17 + "b", "x;\n\n}\n", "a\x0b\x0cb", "a\xa0b \xa0 c", "a\u3000b\u2003c", "a\x85b\u2028c\u2029d"),
    # Contractions and case
    *("it's we're I'll don't", "IT'S WE'RE I'LL", "it’s", "'sample' 'Tis", "do not , i 'm", "camelCase HTTPServer"),
    *("UPPER lower Title", "İstanbul ΟΔΟΣ Straße ǅ"),
    # Punctuation
    *("while n != 0", "is it ? yes ! no , so .", "(a) [b] {c}", "a_b-c/d\\e", "x<=y=>z", "$5 #6 @me ~^`|", "wait..."),
    *(
        "\"quoted\" ``tex''",
        "https://example.org/a?b=c&d",
        "// note\n/* x */",
        "-------",
        "====",
        "“q” «r» — …",
        "。、！",
    ),
    # Composed, decomposed and compatibility forms
    *("naïve café", "nai\u0308ve cafe\u0301", "a\u0323\u0301 a\u0301\u0323", "ﬁne ™ Å ㍿", "Ｆｕｌｌ ｶﾞ", "¨ ´"),
    # Scripts
    *(
        "東京に行く",
        "中文，测试",
        "鬱 𠮷",
        "서울 날씨",
        "\u1109\u1165",
        "Привет, мир",
        "Γειά σου",
        "مرحبا بالعالم",
        "שלום",
    ),
    *("नमस्ते दुनिया", "สวัสดีครับ", "Tiếng Việt việc", "தமிழ்", "ሰላም"),
    # Emoji
    *("🦊", "a 🙂 b", "👍🏽", "👩\u200d👩\u200d👧", "🇳🇴", "❤\ufe0f", "1\ufe0f\u20e3", "🫠🪿"),
    # Invisible characters, and the marks that vocabularies use for themselves
    *(
        "a\0b",
        "a\x04b",
        "\x01\x01abc def",
        "a\x1b[0m",
        "a\x7fb",
        "\ufeffa",
        "a\u200bb\u200dc\xadd",
        "a\ufffdb",
        "\ue000",
    ),
    *("a▁b ▁c", "Ġa Ċ", "a ##b", "<0x41>", "a</w>"),
    "supercalifragilisticexpialidocious" * 4,
]
