// Turns whole lines of svmlight text into CSR rows. The text ends with '\n', and every scan
// stops there, so none needs a bounds check.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

#ifndef __cpp_lib_to_chars
#include <locale.h>
#include <stdlib.h>
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif
#endif

namespace svmlight {

// fastsgd/io/_errors.py words these, in this order.
enum Fault {
    NO_FAULT,
    BAD_LABEL,
    BAD_QUERY_ID,
    MISSING_QUERY_ID,
    BAD_PAIR,
    COLUMN_TOO_LOW,
    COLUMN_TOO_HIGH,
    BAD_VALUE,
    VALUE_OUTSIDE_DTYPE,
    SUM_OUTSIDE_DTYPE,
    LONE_CARRIAGE_RETURN,
};

struct Rules {
    int32_t lowest_column, highest_column;
    double lowest_value, highest_value;
    bool whole_values, multilabel, needs_query_id;
};

// Upper bounds on what a text holds: a row per newline, an entry per colon, a further label
// per comma.
struct Marks {
    int64_t newlines, colons, commas;
};

struct Entry {
    int32_t column, position;
    double value;
};

// The caller's arrays, sized from Marks.
struct Arrays {
    int32_t *indptr, *columns, *label_indptr;
    double *values, *labels;
    int64_t *query_ids;
    Entry *sort_space;
};

// Lines count from 1; after a fault, `lines` is the faulty one.
struct Summary {
    int32_t lines, rows, entries, labels;
    int32_t lowest_column, highest_column, highest_column_line;
    int32_t fault, fault_offset;
};

inline Marks count_marks(const char *text, int64_t size) {
    Marks marks{};
    // Runs short enough for one-byte counters let the compiler count a vector at a time.
    constexpr int64_t RUN = 240;
    for (int64_t start = 0; start < size; start += RUN) {
        uint8_t newlines = 0, colons = 0, commas = 0;
        for (int64_t i = start, stop = std::min(start + RUN, size); i < stop; i++) {
            newlines += text[i] == '\n';
            colons += text[i] == ':';
            commas += text[i] == ',';
        }
        marks.newlines += newlines;
        marks.colons += colons;
        marks.commas += commas;
    }
    return marks;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f'; }
inline bool ends_row(char c) { return c == '\n' || c == '\r' || c == '#'; }
inline bool ends_token(char c) { return is_blank(c) || ends_row(c); }

inline const char *skip_blanks(const char *p) {
    while (is_blank(*p)) p++;
    return p;
}

#ifdef __cpp_lib_to_chars
// from_chars reports 1e-999 and 1e999 alike, but the first is simply zero.
inline bool is_below_one(const char *first, const char *last) {
    const char *mark = std::find_if(first, last, [](char c) { return c == 'e' || c == 'E'; });
    const char *point = std::find(first, mark, '.');
    const char *lead = std::find_if(first, mark, [](char c) { return c >= '1' && c <= '9'; });
    int64_t exponent = 0;
    if (mark != last &&
        std::from_chars(mark + 1 + (mark[1] == '+'), last, exponent).ec != std::errc()) {
        return mark[1] == '-';
    }
    return exponent < lead - point;
}

// Gives the end of the finite number at p, or null.
inline const char *read_number(const char *p, const char *end, double &number) {
    p += p[0] == '+' && p[1] != '-';
    auto [stop, error] = std::from_chars(p, end, number);
    if (error == std::errc()) return std::isfinite(number) ? stop : nullptr;
    if (error != std::errc::result_out_of_range || !is_below_one(p, stop)) return nullptr;
    number = *p == '-' ? -0.0 : 0.0;
    return stop;
}
#else
// libc++ has no from_chars for doubles. strtod would also take blanks and hexadecimal numbers.
inline const char *read_number(const char *p, const char *, double &number) {
    static const locale_t decimal_point = newlocale(LC_ALL_MASK, "C", locale_t());
    const char *digits = p + (*p == '+' || *p == '-');
    if (!is_digit(*digits) && *digits != '.') return nullptr;
    if (digits[0] == '0' && (digits[1] | 32) == 'x') return nullptr;
    char *stop;
    number = strtod_l(p, &stop, decimal_point);
    return stop > p && std::isfinite(number) ? stop : nullptr;
}
#endif

// Each read_* step gives the position after what it read, or null once it has noted a fault.
class Parser {
  public:
    Parser(const char *text, int64_t size, Rules rules, Arrays out)
        : text(text), end(text + size), rules(rules), out(out) {}

    Summary run() {
        summary.lowest_column = INT32_MAX;
        summary.highest_column = -1;
        out.indptr[0] = out.label_indptr[0] = 0;
        for (const char *p = text; p && p < end;) {
            summary.lines++;
            // On any line, since files joined with cat keep their byte-order marks.
            if (starts_with(p, "\xEF\xBB\xBF")) p += 3;
            p = skip_blanks(p);
            if (!ends_row(*p)) p = read_row(p);
            if (p) p = read_line_end(p);
        }
        return summary;
    }

  private:
    const char *const text, *const end;
    const Rules rules;
    const Arrays out;
    Summary summary{};

    const char *fail(Fault fault, const char *where) {
        summary.fault = fault;
        summary.fault_offset = int32_t(where - text);
        return nullptr;
    }

    template <size_t N>
    bool starts_with(const char *p, const char (&prefix)[N]) const {
        return size_t(end - p) >= N && std::memcmp(p, prefix, N - 1) == 0;
    }

    const char *read_row(const char *row) {
        const char *p = read_labels(row);
        if (p) p = read_query_id(skip_blanks(p), row);
        if (p) p = read_pairs(skip_blanks(p), row);
        if (!p) return nullptr;
        int32_t first = out.indptr[summary.rows++];
        out.indptr[summary.rows] = summary.entries;
        out.label_indptr[summary.rows] = summary.labels;
        if (first < summary.entries) {
            summary.lowest_column = std::min(summary.lowest_column, out.columns[first]);
            if (out.columns[summary.entries - 1] > summary.highest_column) {
                summary.highest_column = out.columns[summary.entries - 1];
                summary.highest_column_line = summary.lines;
            }
        }
        return p;
    }

    const char *read_labels(const char *token) {
        if (rules.multilabel) {
            const char *p = token;
            while (!ends_token(*p) && *p != ':') p++;
            if (*p == ':') return token;  // a row in no class starts with its first pair
        }
        double *first = out.labels + summary.labels;
        for (const char *p = token;; p++) {
            p = read_number(p, end, out.labels[summary.labels++]);
            if (p && ends_token(*p)) {
                std::sort(first, out.labels + summary.labels);
                return p;
            }
            if (!p || *p != ',' || !rules.multilabel) return fail(BAD_LABEL, token);
        }
    }

    const char *read_query_id(const char *token, const char *row) {
        if (!starts_with(token, "qid:")) {
            return rules.needs_query_id ? fail(MISSING_QUERY_ID, row) : token;
        }
        const char *p = token + 4;
        if (!rules.needs_query_id) {
            while (!ends_token(*p)) p++;
            return p > token + 4 ? p : fail(BAD_QUERY_ID, token);
        }
        auto [stop, error] = std::from_chars(p, end, out.query_ids[summary.rows]);
        return error == std::errc() && ends_token(*stop) ? stop : fail(BAD_QUERY_ID, token);
    }

    bool fits_dtype(double value) const {
        return value >= rules.lowest_value && value <= rules.highest_value &&
               (!rules.whole_values || value == std::trunc(value));
    }

    const char *read_pairs(const char *p, const char *row) {
        int32_t count = summary.entries;
        int64_t previous = -1;
        bool ascending = true;
        while (!ends_row(*p)) {
            const char *token = p;
            int64_t column = 0;
            for (; is_digit(*p) && column <= INT32_MAX; p++) column = column * 10 + (*p - '0');
            while (is_digit(*p)) p++;
            if (p == token || *p != ':') return fail(BAD_PAIR, token);
            if (column < rules.lowest_column) return fail(COLUMN_TOO_LOW, token);
            if (column > rules.highest_column) return fail(COLUMN_TOO_HIGH, token);
            double value;
            p = read_number(p + 1, end, value);
            if (!p || !ends_token(*p)) return fail(BAD_VALUE, token);
            if (!fits_dtype(value)) return fail(VALUE_OUTSIDE_DTYPE, token);
            out.columns[count] = int32_t(column);
            out.values[count++] = value;
            ascending &= column > previous;
            previous = column;
            p = skip_blanks(p);
        }
        summary.entries = count;
        return ascending || sort_and_sum_row() ? p : fail(SUM_OUTSIDE_DTYPE, row);
    }

    // Repeats are added in the order written, so the sum does not depend on the sort.
    bool sort_and_sum_row() {
        const int32_t first = out.indptr[summary.rows], size = summary.entries - first;
        Entry *entries = out.sort_space;
        for (int32_t i = 0; i < size; i++) {
            entries[i] = {out.columns[first + i], i, out.values[first + i]};
        }
        std::sort(entries, entries + size, [](const Entry &a, const Entry &b) {
            return a.column != b.column ? a.column < b.column : a.position < b.position;
        });
        summary.entries = first;
        for (int32_t i = 0; i < size;) {
            Entry total = entries[i++];
            while (i < size && entries[i].column == total.column) {
                total.value += entries[i++].value;
                // Past 2^53 whole numbers round, which a later term could hide.
                if (rules.whole_values && std::abs(total.value) >= 0x1p53) return false;
            }
            if (!fits_dtype(total.value)) return false;
            out.columns[summary.entries] = total.column;
            out.values[summary.entries++] = total.value;
        }
        return true;
    }

    // In a file whose lines end with CR alone, one comment would swallow all the rows after it.
    const char *read_line_end(const char *p) {
        while (*p != '\n' && *p != '\r') p++;
        while (*p == '\r' || is_blank(*p)) p++;
        return *p == '\n' ? p + 1 : fail(LONE_CARRIAGE_RETURN, p);
    }
};

inline Summary parse(const char *text, int64_t size, Rules rules, Arrays out) {
    return Parser(text, size, rules, out).run();
}

}  // namespace svmlight
