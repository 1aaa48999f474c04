// The best few of many scored things.
#pragma once
#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

struct Scored {
    double score;
    int64_t number;
};

// Of equal scores the lower number wins, as in argmax.
inline bool is_better(const Scored& a, const Scored& b) {
    return a.score > b.score || (a.score == b.score && a.number < b.number);
}

// Keeps the best `size` of what it is offered, in a heap with the worst on top.
class Ranking {
public:
    void restart(int64_t size) { size_ = size, heap_.clear(), bar_ = -INFINITE; }

    // Nothing that scores below this can enter.
    double bar() const { return bar_; }

    void offer(double score, int64_t number) {
        if (score < bar_) return;
        const Scored offered = {score, number};
        if (int64_t(heap_.size()) == size_) {
            if (!is_better(offered, heap_.front())) return;
            std::pop_heap(heap_.begin(), heap_.end(), Order());
            heap_.pop_back();
        }
        heap_.push_back(offered);
        std::push_heap(heap_.begin(), heap_.end(), Order());
        if (int64_t(heap_.size()) == size_) bar_ = heap_.front().score;
    }

    // Best first. Only `restart` may follow.
    std::vector<Scored>& sorted() {
        std::sort_heap(heap_.begin(), heap_.end(), Order());
        return heap_;
    }

private:
    struct Order {
        bool operator()(const Scored& a, const Scored& b) const { return is_better(a, b); }
    };
    static constexpr double INFINITE = std::numeric_limits<double>::infinity();
    std::vector<Scored> heap_;
    int64_t size_ = 0;
    double bar_ = -INFINITE;
};

inline void rank_rows(const double* scores, int64_t n_rows, int64_t n_outputs, int64_t k,
                      int64_t* numbers, double* best) {
    Ranking ranking;
    for (int64_t i = 0; i < n_rows; i++, scores += n_outputs) {
        ranking.restart(k);
        for (int64_t output = 0; output < n_outputs; output++) ranking.offer(scores[output], output);
        for (const Scored& each : ranking.sorted()) *numbers++ = each.number, *best++ = each.score;
    }
}
