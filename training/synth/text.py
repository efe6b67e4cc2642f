"""Makes up the text of a line. A line is a list of runs, each of which may get a style of its own."""

import string

from training.alphabet import ACCENTED, ALPHABET, NON_LATIN, UNREADABLE
from training.rng import Rng

# Runs that stand for a picture, a word in another script, and a gap as wide as several spaces.
ICON, FOREIGN, TAB = "\x01", "\x02", "\t"

LABELS = """Score Hi-Score High_Score Top Best Total Points Pts Bonus Combo Level Lv Lv. Lvl Stage World Round
Wave Floor Room Zone Lap Laps Pos Position Rank Place Time Timer Time_Left Clock Elapsed Remaining Lives Life
Health HP MP SP XP EXP AP Mana Energy Power Shield Shields Armor Armour Ammo Bombs Fuel Oil Oxygen O2 Gold
Coins Money Cash Credits Funds Cost Price Balance Gems Rings Stars Keys Food Wood Stone Iron Pop Population
Kills Deaths Frags Hits Goals Moves Turn Turns Lines Rows Blocks Mines Flags Next Speed Alt Altitude Depth
Distance Gear RPM FPS Ping Day Year Date Player P1 P2 1UP 2UP Home Away Period Str Dex Int AC Dmg Atk Def CPU
GPU Mem RAM Swap Disk Load Temp Volume Battery Uptime Tasks Progress Errors Warnings Passed Failed Count Size
Items Files Page Line Ln Col Zoom ETA Rate Loss Step Epoch Online Users No. ID Max Min Avg Punkte Niveau Vies
Puntos Zeit""".split()
TITLES = """GAME_OVER PAUSED READY GO! START PRESS_START YOU_WIN YOU_DIED VICTORY DEFEAT LOADING... CONTINUE?
MAX FULL EMPTY OFF ON OK N/A --- -- --:-- -.- ??? Cancel Yes No Apply Close Save Open Quit Options Help File
Edit View Error Done INSERT_COIN NEW_GAME BUILD_FAILED SOLD_OUT OUT LOW NONE Low Inf NaN""".split()
UNITS = """% % % K K k M M B G km/h mph kph m km ft kg g s sec ms min h fps FPS Hz MHz GHz KB kB MB GB MiB GiB
MB/s kB/s V mV A mA W kW dB ° °C °F px pts XP HP rpm x st nd rd th € ¢ $ L""".split()
COMMON = """the of to a in is for and on not you with be this that it was are from or at by an all no has will
file error failed test build run open save found could cannot new done warning your do want changes press key
line name user server connection complete loading please wait""".split()
SHELL = """ls cd cat grep make git cargo npm sudo python3 gcc ssh rm -rf -la -j4 --help -o | > && 2>&1 *.c ./run
$HOME ~/src #include => -> :: == != += {} () [] ; // /* <= usr bin lib src etc var tmp main index""".split()
EXTENSIONS = "c h rs py js txt log json toml png so sh html o".split()
FOLDED = dict(
    zip("aceinouyAEOUNC", "àáâãäåæ ç èéêë ìíîï ñ òóôõöø ùúûü ýÿ ÀÁÂÃÄÅÆ ÈÉÊË ÒÓÔÕÖØ ÙÚÛÜ Ñ Ç".split())
)


def integer(rng: Rng, most: int = 9) -> str:
    length = min(most, rng.choices(range(1, 10), (22, 26, 20, 12, 8, 6, 3, 2, 1))[0])
    if rng.chance(0.07):
        return (
            "0"
            if length < 2
            else "".join(rng.choices(rng.choice(["01", "1", "08", "17", "9", "8"]), k=length))
        )
    digits = str(rng.randrange(10 ** (length - 1) if length > 1 else 0, 10**length))
    zeros = rng.randint(1, 3) if rng.chance(0.2) else 0
    return digits[: max(1, length - zeros)].ljust(length, "0")


def clock(rng: Rng) -> str:
    first, second, third = rng.randrange(rng.choice([3, 13, 24, 100])), rng.randrange(60), rng.randrange(60)
    head = f"{first:0{rng.randint(1, 2)}}"
    forms = {
        f"{head}:{second:02}": 10,
        f"{head}:{second:02}:{third:02}": 5,
        f"{head}:{second:02}.{rng.randrange(1000):03}"[: rng.randint(7, 9)].rstrip("."): 3,
        f"{head}'{second:02}\"{third:02}": 0.6,
        f"{first}{rng.choice('hm')} {second}{rng.choice('ms')}": 0.7,
        f"{head}:{second:02} {rng.choice(['AM', 'PM', 'am', 'pm'])}": 1,
        rng.choice("-/.").join(
            [str(rng.randint(1900, 2099)), f"{second % 12 + 1:02}", f"{third // 2:02}"]
        ): 1,
    }
    return rng.weighted(forms)


def number(rng: Rng) -> str:
    """A number with nothing round it but a sign."""
    form, digits = rng.random(), integer(rng)
    if form < 0.10:
        return digits.zfill(rng.randint(2, 8))
    if form < 0.22:
        return clock(rng)
    if form < 0.34:
        digits = (
            integer(rng, 4) + rng.choice("....,") + "".join(rng.choices(string.digits, k=rng.randint(1, 3)))
        )
    elif form < 0.43:
        group, point = tuple(rng.choice([",.", ",.", ",.", ",.", ".,", " ,", "'."]))
        digits = f"{int(integer(rng, 6) + f'{rng.randrange(1000):03}'):,}".replace(",", group)
        digits += f"{point}{rng.randrange(100):02}" if rng.chance(0.2) else ""
    return rng.choice("----++−–") + " " * rng.chance(0.1) + digits if rng.chance(0.09) else digits


def value(rng: Rng) -> list[str]:
    form = rng.random()
    if form < 0.6:
        return [number(rng)]
    if form < 0.63:
        head = rng.choice([integer(rng, 3), f"{rng.randrange(24):02}:{rng.randrange(60):02}"])
        return [head, f"{rng.choice('.:') if ':' in head else '.'}{rng.randrange(60):02}"]
    if form < 0.72:
        return [
            integer(rng, 4),
            rng.choice(["/", "/", "/", " / ", " / ", " - ", "-", " : ", " of "]),
            integer(rng, 4),
        ]
    if form < 0.77:
        return [str(rng.choice([100, rng.randrange(100), rng.randrange(100)])), " " * rng.chance(0.12) + "%"]
    if form < 0.87:
        return [number(rng), " " * rng.chance(0.45) + rng.choice(UNITS)]
    if form < 0.97:
        return [rng.choice("xxxxX×$$$$££€€¥#") + " " * rng.chance(0.25), number(rng)]
    if form < 0.985:
        left, right = tuple(rng.choice(["()", "[]", "<>"]))
        return [left + number(rng) + right]
    digits = integer(rng) + integer(rng, 3)
    at = rng.randrange(len(digits))
    return [digits[:at] + rng.choice("ABCDEFGHKLMNPRSTUVXZabcdef") + digits[at:]]


def word(rng: Rng, words: list[str]) -> str:
    if rng.chance(0.35):
        return rng.choice(COMMON)
    chosen = min(rng.choice(words), rng.choice(words), key=len)
    if rng.chance(0.08):
        return "".join(rng.choice(FOLDED[c]) if c in FOLDED and rng.chance(0.4) else c for c in chosen)
    return chosen


def label(rng: Rng, words: list[str]) -> str:
    text = rng.choice(LABELS).replace("_", " ") if rng.chance(0.7) else word(rng, words).capitalize()
    return rng.choices([text, text.upper(), text.lower()], (4, 5, 1))[0]


def field(rng: Rng, words: list[str]) -> list[str]:
    """A value, perhaps with a label or an icon."""
    form, runs = rng.random(), value(rng)
    if form < 0.52:
        return runs
    if form < 0.78:
        joint = rng.weighted(
            {
                " ": 8,
                ": ": 7,
                ":": 2,
                TAB: 2,
                ":" + TAB: 1,
                "=": 0.5,
                " = ": 0.3,
                "": 0.5,
                "-": 0.2,
                "....": 0.15,
            }
        )
        return [label(rng, words) + joint, *runs]
    if form < 0.83:
        return [*runs, " " + label(rng, words)]
    if form < 0.94:
        return [ICON, *runs]
    if form < 0.98:
        return [*runs, ICON]
    return rng.choice([[FOREIGN, " ", *runs], [*runs, FOREIGN]])


def shell_token(rng: Rng, words: list[str]) -> str:
    first, second = word(rng, words).lower(), word(rng, words).lower()
    form = rng.randrange(17)
    if form < 4:
        return rng.choice(SHELL) if form < 2 else first
    if form < 6:
        return number(rng)
    return (
        f"{rng.choice(['/', '~/', './', '', 'C:' + chr(92), 'https://'])}{first}/{second}",
        f"{first}.{rng.choice(EXTENSIONS)}" + f":{integer(rng, 3)}" * rng.chance(0.4),
        f"{first}{rng.choice(['_', '-', '::', '.', '@', '=', chr(92)])}{second}",
        f"[{rng.choice(['INFO', 'WARN', 'ERROR', 'OK', clock(rng), integer(rng, 2) + '%', first])}]",
        rng.choice(["{}()", '"{}"', "'{}'", "`{}`", "<{}>", "{{{}}}", "({})", "--{}", "{}:", "{};"]).format(
            first
        ),
        rng.choice(["", "0x", "#"]) + f"{rng.getrandbits(rng.choice([16, 28, 32])):{rng.choice('xxX')}}",
        rng.choice(["v", ""]) + ".".join(integer(rng, 3) for _ in range(rng.randint(3, 4))),
        rng.choice(["$", "#", ">", ">>>", f"{first}@{second}:~$", "error:", "warning:", "*", "+", "..."]),
        f"{first}={number(rng)}",
        first + second.capitalize(),
        f"[{rng.choice('#=|*-.') * rng.randint(1, 7)}{rng.choice(['', '>', ' '])}{rng.choice(['', number(rng) + '%'])}]",
    )[form - 6]


def sentence(rng: Rng, words: list[str]) -> str:
    parts = [word(rng, words) if rng.chance(0.9) else number(rng) for _ in range(rng.randint(1, 6))]
    text = "".join(
        part + rng.weighted({" ": 30, ", ": 2, ". ": 1, "'s ": 0.4, "’t ": 0.2, " — ": 0.2}) for part in parts
    )
    text = text.rstrip(" ,") + rng.choice(["", "", "", "", ".", ".", "!", "?", ":", "..."])
    return rng.choices([text, text[0].upper() + text[1:], text.upper(), text.title()], (2, 5, 3, 1))[0]


def line(rng: Rng, words: list[str], desktop: bool = False) -> list[str]:
    """A line of any kind. One for a desktop is more often prose or a command."""
    form = rng.uniform(0.66, 0.95) if desktop and rng.chance(0.35) else rng.random()
    if form < 0.61:
        runs = field(rng, words)
        while rng.chance(0.13):
            runs += [rng.choice([" ", " ", TAB, TAB, TAB, " | ", ", "]), *field(rng, words)]
        return runs
    if form < 0.66:
        return [rng.choice(TITLES).replace("_", " ") if rng.chance(0.5) else label(rng, words)]
    if form < 0.82:
        return [sentence(rng, words)]
    if form < 0.95:
        gaps = [" "] * 7 + [TAB]
        return [shell_token(rng, words) + rng.choice(gaps) for _ in range(rng.randint(1, 4))]
    if form < 0.965:
        chars = rng.choice(
            [ALPHABET.replace(UNREADABLE, ""), string.punctuation + string.ascii_letters, ACCENTED]
        )
        return ["".join(rng.choices(chars, k=rng.randint(3, 9)))]
    if form < 0.98:
        # Real Cyrillic and Greek words have letters that look Latin, and those are read as Latin.
        letters = [c for c in NON_LATIN + "aeopcxyAEOPCTHKMB" if c.isupper() == (form < 0.971)]
        return [
            "".join(rng.choices(letters, k=rng.randint(2, 9))),
            " " + number(rng) if rng.chance(0.4) else "",
        ]
    return [FOREIGN, " ", FOREIGN] if rng.chance(0.3) else [FOREIGN]
