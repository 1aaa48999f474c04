// What the text of a table's cell holds: a gap, a number, a code, a date or words.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace cells {

using Text = std::string_view;

// TRUTH is true or false. CODE is a number whose spelling tells it from others: it has leading
// zeros, or more digits than a double keeps. WORD is any other text.
enum Kind : uint8_t { GAP, WHOLE, FRACTION, TRUTH, CODE, WORD };

// How a column is written. See Notation in encoders/table/cells.py.
struct Notation {
    char decimal = '.', thousands = 0;
    Text unit;
    bool first_edition = false, by_spelling = false;
    const uint64_t *gaps = nullptr;  // The keys of the words that mean a gap.
    size_t n_gaps = 0;
    uint64_t gap_filter = 0;  // A bit for the top six bits of each of those.
};

// Cells of one category have one key. It is even for a number, and odd for anything else.
// Hashed models store weights by key, so keys may never change.
struct Cell {
    Kind kind;
    double number;
    uint64_t key;
};

constexpr uint64_t LARGEST_WHOLE = uint64_t(1) << 53;
constexpr Text NO_BREAK = "\xC2\xA0";  // A space, as web pages and spreadsheets leave it.
constexpr Text NARROW_SPACE = "\xE2\x80\xAF", MINUS = "\xE2\x88\x92", APOSTROPHE = "\xE2\x80\x99";
constexpr Cell NOTHING = {GAP, NAN, 1};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline char lower(char c) { return c >= 'A' && c <= 'Z' ? c + 32 : c; }

inline bool equals_lower(Text text, Text word) {
    return std::equal(text.begin(), text.end(), word.begin(), word.end(),
                      [](char a, char b) { return lower(a) == b; });
}

// Without outer white space.
inline Text trimmed(Text text) {
    while (!text.empty()) {
        if (is_space(text.front())) text.remove_prefix(1);
        else if (is_space(text.back())) text.remove_suffix(1);
        else if (text.size() < 2) break;
        else if (text.substr(0, 2) == NO_BREAK) text.remove_prefix(2);
        else if (text.substr(text.size() - 2) == NO_BREAK) text.remove_suffix(2);
        else break;
    }
    return text;
}

// The finalizer of SplitMix64.
inline uint64_t mixed(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
}

inline uint64_t key_of_text(Text text) {
    uint64_t key = mixed(text.size());
    size_t at = 0;
    for (uint64_t word; at + 8 <= text.size(); at += 8) {
        std::memcpy(&word, text.data() + at, 8);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        word = __builtin_bswap64(word);
#endif
        key = mixed(key ^ word);
    }
    uint64_t rest = 0;
    for (int shift = 0; at < text.size(); at++, shift += 8) {
        rest |= uint64_t(uint8_t(text[at])) << shift;
    }
    return mixed(key ^ rest) | 1;
}

inline Cell of_number(double number) {
    if (std::isnan(number)) return NOTHING;
    number += 0.0;  // -0 is 0.
    uint64_t bits;
    std::memcpy(&bits, &number, 8);
    bool whole = std::fabs(number) <= double(LARGEST_WHOLE) && double(int64_t(number)) == number;
    return {whole ? WHOLE : FRACTION, number, mixed(bits + 1) & ~uint64_t(1)};
}

inline Cell unless_gap(Cell cell, const Notation &notation) {
    if (!(notation.gap_filter >> (cell.key >> 58) & 1)) return cell;
    const uint64_t *end = notation.gaps + notation.n_gaps;
    return std::find(notation.gaps, end, cell.key) == end ? cell : NOTHING;
}

class Scanner {
  public:
    explicit Scanner(Text text) : rest(text) {}
    Text rest;

    bool take(char c) {
        bool found = !rest.empty() && rest.front() == c;
        rest.remove_prefix(found);
        return found;
    }

    bool take(Text text) {
        bool found = rest.substr(0, text.size()) == text;
        rest.remove_prefix(found ? text.size() : 0);
        return found;
    }

    bool take_last(Text text) {
        bool found = rest.size() >= text.size() && rest.substr(rest.size() - text.size()) == text;
        rest.remove_suffix(found ? text.size() : 0);
        return found;
    }

    bool take_space() { return take(' ') || take(NO_BREAK) || take(NARROW_SPACE); }
    bool take_last_space() {
        return take_last(" ") || take_last(NO_BREAK) || take_last(NARROW_SPACE);
    }

    // Gives the character taken, or 0.
    char take_any(Text choices) {
        for (char c : choices) {
            if (take(c)) return c;
        }
        return 0;
    }

    // `word` is in lower case, and the text in any.
    bool take_word(Text word) {
        bool found = equals_lower(rest.substr(0, word.size()), word);
        rest.remove_prefix(found ? word.size() : 0);
        return found;
    }

    template <typename Test>
    Text take_while(Test test) {
        size_t size = 0;
        while (size < rest.size() && test(rest[size])) size++;
        Text taken = rest.substr(0, size);
        rest.remove_prefix(size);
        return taken;
    }

    Text letters() { return take_while([](char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }); }
    Text digits() { return take_while(is_digit); }
};

// Stops growing above 10^18.
inline uint64_t value_of(Text digits, uint64_t value = 0) {
    for (char c : digits) value = value > 1000000000000000000 ? value : value * 10 + (c - '0');
    return value;
}

// whole.fraction x 10^exponent, correctly rounded.
inline double nearest_double(Text whole, Text fraction, int64_t exponent) {
    constexpr double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    exponent -= int64_t(fraction.size());
    uint64_t mantissa = value_of(fraction, value_of(whole));
    if (mantissa <= LARGEST_WHOLE && std::abs(exponent) <= 22) {  // Both factors are exact.
        return exponent < 0 ? mantissa / POWERS[-exponent] : mantissa * POWERS[exponent];
    }
    // Spelt without a decimal mark, so that no locale matters. The caller bounds the digits.
    char spelt[448];
    char *end = std::copy(fraction.begin(), fraction.end(),
                          std::copy(whole.begin(), whole.end(), spelt));
    *end++ = 'e';
    end = std::to_chars(end, spelt + sizeof spelt - 1, exponent).ptr;
    *end = 0;
#ifdef __cpp_lib_to_chars  // Several times faster than strtod, but libc++ lacks it.
    if (double value; std::from_chars(spelt, end, value).ec == std::errc()) return value;
#endif
    return std::strtod(spelt, nullptr);
}

// Gives the kind WORD, and no key, if the text is not a number.
inline Cell read_number(Text text, const Notation &notation) {
    constexpr Cell NO_NUMBER = {WORD, NAN, 0};
    if (text.size() > 400) return NO_NUMBER;
    Scanner in(text);
    char sign = in.take_any("+-");
    double factor = sign == '-' ? -1 : 1;
    Text whole = in.digits();
    Text integer = text.substr(0, text.size() - in.rest.size());
    Text fraction = in.take(notation.decimal) ? in.digits() : Text();
    if (whole.empty() && fraction.empty()) {
        Text name = text.substr(sign != 0);
        bool infinite = equals_lower(name, "inf") || equals_lower(name, "infinity");
        return infinite ? of_number(factor * INFINITY) : NO_NUMBER;
    }
    int64_t exponent = 0;
    bool bare_exponent = false;
    if (in.take_any("eE")) {
        char exponent_sign = in.take_any("+-");
        int64_t direction = exponent_sign == '-' ? -1 : 1;
        bare_exponent = !exponent_sign;
        Text digits = in.digits();
        if (digits.empty()) return NO_NUMBER;
        exponent = direction * int64_t(std::min<uint64_t>(value_of(digits), 100000));
    }
    if (!in.rest.empty()) return NO_NUMBER;
    double number = factor * nearest_double(whole, fraction, exponent);
    bool padded = whole.size() > 1 && whole.size() == text.size() && whole[0] == '0';
    bool too_long = whole.size() > 15 && value_of(whole) > LARGEST_WHOLE && !exponent &&
                    !value_of(fraction);
    if (padded || too_long) return {CODE, number, key_of_text(integer)};
    Cell cell = of_number(number);
    // Programs write no number as the part 4758E590 or the version 3.10 is written.
    bool spelt = bare_exponent && !notation.first_edition && std::isinf(number);
    if (notation.by_spelling) {
        spelt = bare_exponent || (cell.kind == FRACTION && !exponent && text.back() == '0');
    }
    if (!spelt) return cell;
    std::string pointed(text);
    std::replace(pointed.begin(), pointed.end(), notation.decimal, '.');
    return {CODE, number, key_of_text(pointed)};
}

// A number with the notation's unit or its mark of thousands, such as -$1,200 or (3 kr), or with
// the minus sign of print.
inline Cell read_amount(Text text, const Notation &notation) {
    Scanner in(text);
    std::string plain;
    auto take_sign = [&] {
        if (!plain.empty() || in.rest.empty()) return;
        bool in_accounts = notation.thousands || !notation.unit.empty();
        bool bracketed = in_accounts && in.rest.back() == ')' && in.take('(') && in.take_last(")");
        if (bracketed || in.take('-') || in.take(MINUS)) plain = "-";
        else if (in.take('+')) plain = "+";
    };
    take_sign();
    if (!notation.unit.empty()) {
        while (in.take_space()) {}
        if (in.take(notation.unit)) while (in.take_space()) {}
        else if (in.take_last(notation.unit)) while (in.take_last_space()) {}
        take_sign();
    }
    auto take_mark = [&, mark = notation.thousands] {
        return mark && (mark == ' ' ? in.take_space()
                                    : in.take(mark) || (mark == '\'' && in.take(APOSTROPHE)));
    };
    Text first = in.digits(), group = first;
    bool fits = !first.empty() || in.rest.substr(0, 1) == Text(&notation.decimal, 1);
    plain += first;
    while (fits && take_mark()) {  // India has groups of two before the last.
        group = in.digits();
        fits = first.size() && first.size() <= 3 && first[0] != '0' && group.size() / 2 == 1;
        plain += group;
    }
    if (!fits || (group.data() != first.data() && group.size() != 3)) return {WORD, NAN, 0};
    return read_number(plain.append(in.rest), notation);
}

// `text` is trimmed, and may be a word that means a gap.
inline Cell read_value(Text text, const Notation &notation) {
    if (text.empty()) return NOTHING;
    Cell cell = read_number(text, notation);
    if (cell.kind != WORD) return cell;
    if (notation.thousands || !notation.unit.empty() ||
        (!notation.first_edition && text.substr(0, MINUS.size()) == MINUS)) {
        if (cell = read_amount(text, notation); cell.kind != WORD) return cell;
    }
    if (bool truth = equals_lower(text, "true"); truth || equals_lower(text, "false")) {
        if (notation.first_edition) return {WORD, NAN, key_of_text(truth ? "true" : "false")};
        return {TRUTH, double(truth), of_number(truth).key};
    }
    // Categories are stored as text and read back with a point, which must give the same key.
    if (notation.decimal != '.') {
        Notation stored{'.', 0, {}, notation.first_edition, notation.by_spelling};
        return {WORD, NAN, read_value(text, stored).key};
    }
    if (text.find(NO_BREAK) == Text::npos) return {WORD, NAN, key_of_text(text)};
    std::string spaced;
    for (size_t at; (at = text.find(NO_BREAK)) != Text::npos; text.remove_prefix(at + 2)) {
        spaced.append(text.substr(0, at)).push_back(' ');
    }
    return {WORD, NAN, key_of_text(spaced.append(text))};
}

inline Cell read_cell(Text text, const Notation &notation) {
    return unless_gap(read_value(trimmed(text), notation), notation);
}

// The orders in which 01/02/03 can be read.
enum Order { YEAR_FIRST, DAY_FIRST, MONTH_FIRST, N_ORDERS };

struct Date {
    double seconds[N_ORDERS] = {NAN, NAN, NAN};  // Since 1970, and NaN if the order does not fit.
    char separator = 0;                          // 0 if the spelling leaves no doubt of the order.
};

// NaN if there is no such day.
inline double midnight(uint64_t year, uint64_t month, uint64_t day) {
    constexpr uint64_t BEFORE[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1) return NAN;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > BEFORE[month] - BEFORE[month - 1] + (leap && month == 2)) return NAN;
    uint64_t past = year - 1;
    uint64_t days = 365 * past + past / 4 - past / 100 + past / 400 + BEFORE[month - 1] +
                    (leap && month > 2) + day - 1;
    return (double(days) - 719162) * 86400;
}

// Two digits mean 1969 to 2068, as in POSIX. Gives 0 if these digits are no year.
inline uint64_t year_of(Text digits) {
    uint64_t year = value_of(digits);
    return digits.size() == 4 ? year : digits.size() != 2 ? 0 : year + (year < 69 ? 2000 : 1900);
}

// Gives 0 unless there are one or two digits.
inline uint64_t small(Text digits) { return digits.size() <= 2 ? value_of(digits) : 0; }

// An English name, or its first three letters or more. Gives 0 if there is none.
inline uint64_t read_month_name(Scanner &in) {
    constexpr Text NAMES[] = {"january", "february", "march", "april", "may", "june", "july",
                              "august", "september", "october", "november", "december"};
    Text name = in.letters();
    for (uint64_t k = 0; k < 12 && name.size() >= 3; k++) {
        if (equals_lower(name, NAMES[k].substr(0, name.size()))) return k + 1;
    }
    return 0;
}

// Passes over an English weekday, or its first three letters or more.
inline void skip_weekday(Scanner &in) {
    constexpr Text NAMES[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday",
                              "sunday"};
    Scanner ahead = in;
    Text name = ahead.letters();
    ahead.take_any(",.");
    for (Text day : NAMES) {
        if (name.size() >= 3 && equals_lower(name, day.substr(0, name.size())) && ahead.take(' ')) {
            in = ahead;
        }
    }
}

// The hours by which a zone of RFC 5322, or of central Europe, is ahead of UTC.
inline int read_zone_name(Scanner &in) {
    constexpr std::pair<Text, int> ZONES[] = {
        {"z", 0},    {"utc", 0},  {"gmt", 0},  {"est", -5}, {"edt", -4}, {"cst", -6}, {"cdt", -5},
        {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7}, {"cet", 1},  {"cest", 2}};
    for (auto [name, hours] : ZONES) {
        if (!in.rest.empty() && in.take_word(name)) return hours;
    }
    return 0;
}

// A time of day, with or without a zone. Gives whole seconds after midnight in UTC, or NaN.
inline double read_clock(Scanner in) {
    Text hours = in.digits();
    if (hours.empty() || hours.size() > 2 || !in.take(':')) return NAN;
    Text minutes = in.digits(), seconds = in.take(':') ? in.digits() : "00";
    if (in.take_any(".,") && in.digits().empty()) return NAN;
    if (minutes.size() != 2 || seconds.size() != 2) return NAN;
    uint64_t hour = small(hours);
    in.take_space();
    if (bool after_noon = in.take_word("pm"); after_noon || in.take_word("am")) {
        if (hour > 12) return NAN;
        hour = hour % 12 + 12 * after_noon;
        in.take(' ');
    }
    if (hour > 23 || small(minutes) > 59 || small(seconds) > 60) return NAN;
    double time = 3600 * hour + 60 * small(minutes) + small(seconds);
    time -= 3600 * read_zone_name(in);
    if (char sign = in.take_any("+-")) {
        Text ahead = in.digits();
        if (ahead.size() != 2 && ahead.size() != 4) return NAN;
        Text more = ahead.size() == 2 && in.take(':') ? in.digits() : ahead.substr(2);
        time -= (sign == '-' ? -1.0 : 1.0) * (3600 * small(ahead.substr(0, 2)) + 60 * small(more));
    }
    return in.rest.empty() ? time : NAN;
}

// What follows a date: nothing, or a time.
inline double read_time(Scanner in) {
    if (in.rest.empty()) return 0;
    in.take(',');
    return in.take('T') || !in.take_while(is_space).empty() ? read_clock(in) : NAN;
}

inline double read_time_of_day(Text text) {
    double seconds = read_clock(Scanner(trimmed(text)));
    return seconds - 86400 * std::floor(seconds / 86400);
}

inline Date read_date(Text text) {
    auto is_separator = [](char c) { return Text("-/., ").find(c) != Text::npos; };
    auto certain = [](double seconds) { return Date{{seconds, seconds, seconds}}; };
    Scanner in(trimmed(text));
    auto skip_ordinal = [&] { in.take("st") || in.take("nd") || in.take("rd") || in.take("th"); };
    skip_weekday(in);
    Text first = in.digits();
    if (first.empty()) {  // Dec 31, 2024
        uint64_t month = read_month_name(in);
        if (!month) return {};
        in.take_while(is_separator);
        Text day = in.digits();
        if (day.size() == 4 && in.rest.empty()) return certain(midnight(year_of(day), month, 1));
        skip_ordinal();
        in.take_while(is_separator);
        uint64_t year = year_of(in.digits());
        return certain(midnight(year, month, small(day)) + read_time(in));
    }
    if (first.size() == 4 && in.take("\xE5\xB9\xB4")) {  // The Chinese signs for year, month, day.
        uint64_t month = small(in.digits()), day = in.take("\xE6\x9C\x88") ? small(in.digits()) : 0;
        if (!in.take("\xE6\x97\xA5")) return {};
        return certain(midnight(year_of(first), month, day) + read_time(in));
    }
    if (first.size() == 8 && in.rest.empty()) {  // 20241231
        uint64_t year = year_of(first.substr(0, 4));
        return certain(midnight(year, small(first.substr(4, 2)), small(first.substr(6))));
    }
    if (first.size() <= 2) skip_ordinal();
    char separator = in.take_any("-/. ");
    if (separator == '.') in.take(' ');
    Text second = in.digits();
    if (second.empty()) {  // 31-Dec-24
        in.take(' ');
        uint64_t month = read_month_name(in);
        in.take_while(is_separator);
        Text last = in.digits();
        if (first.size() == 4) std::swap(first, last);
        return certain(midnight(year_of(last), month, small(first)) + read_time(in));
    }
    if (separator == ' ' || !in.take(separator)) return {};
    if (separator == '.') in.take(' ');
    Text last = in.digits();
    double time = read_time(in);
    double year_first = midnight(year_of(first), small(second), small(last)) + time;
    if (first.size() == 4) return certain(year_first);
    if (separator == '.' && last.size() == 2 && first.size() + second.size() < 4) {
        return {};  // 1.2.10 is a version.
    }
    return {{separator == '.' || second.size() != 2 ? NAN : year_first,
             midnight(year_of(last), small(second), small(first)) + time,
             midnight(year_of(last), small(first), small(second)) + time},
            separator};
}

// `orders` has the Order of the dates that -, / and . separate, or -1 if that is not known.
inline double in_known_order(const Date &date, const int *orders) {
    int order = date.separator ? orders[Text("-/.").find(date.separator)] : 0;
    return order < 0 ? NAN : date.seconds[order];
}

// Runs of characters between white space.
inline int64_t count_words(Text text) {
    int64_t count = !text.empty() && uint8_t(text[0]) > ' ';
    for (size_t at = 1; at < text.size(); at++) {
        count += (uint8_t(text[at - 1]) <= ' ') & (uint8_t(text[at]) > ' ');
    }
    return count;
}

inline bool is_ascii(Text text) {
    uint8_t bits = 0;
    for (char c : text) bits |= c;
    return bits < 0x80;
}

// Characters of the scripts from Devanagari to Sinhala, of Tibetan, Myanmar and Khmer, which write
// vowels as combining marks, and the combining marks of Latin, Hebrew and Arabic.
inline int64_t count_marked(Text text) {
    int64_t count = 0;
    for (size_t at = 1; at < text.size(); at++) {
        uint16_t pair = uint8_t(text[at - 1]) << 8 | uint8_t(text[at]);
        auto in = [pair](int low, int high) { return uint16_t(pair - low) <= high - low; };
        count += in(0xE0A4, 0xE0B7) | in(0xE0BC, 0xE0BF) | in(0xE180, 0xE182) | in(0xE19E, 0xE19F) |
                 in(0xCC80, 0xCDAF) | in(0xD691, 0xD6BD) | in(0xD98B, 0xD99F);
    }
    return count;
}

// Characters of scripts that leave no space between words: Chinese, Japanese, Thai and Lao.
inline int64_t count_unspaced(Text text) {
    int64_t count = 0;
    for (size_t at = 1; at < text.size(); at++) {
        uint8_t lead = text[at - 1], next = text[at];
        count += ((lead >= 0xE3) & (lead <= 0xE9)) | ((lead == 0xE0) & ((next & 0xFC) == 0xB8));
    }
    return count;
}

}  // namespace cells
