// Beam search down label trees. models/label_tree.py describes their layout.
#pragma once
#include <cmath>
#include <vector>

#include "ranking.h"
#include "simd/table.h"
#include "unit.h"

struct Forest {
    SparseWeights weights;  // float32
    const double* intercept;
    const int32_t* labels;  // trees x labels, in the order of the leaves
    const int64_t* widths;  // The nodes at each depth, from the root's 1 to the labels.
    const int32_t *listed, *directory;  // See TreeWeights.
    int64_t n_trees, depth, n_parents;
    bool logistic;
};

// Along a path, scores are logarithms.
class BeamSearch {
public:
    std::vector<int64_t> labels;  // Of all the rows so far, each row's best first.
    std::vector<double> scores;

    // Each row gets its best k labels, as far as they score above the floor.
    void start(const Forest& forest, int64_t beam, int64_t k, double floor) {
        forest_ = forest, beam_ = beam, k_ = k, floor_ = floor;
        log_floor_ = floor > 0 ? std::log(floor) - 1e-9 : -INFINITY;
    }

    // Gives the number of labels found.
    int64_t search(const Row& row, int64_t item_size) {
        look_up(row, item_size);
        const size_t before = labels.size();
        for (const Scored& label : forest_.n_trees == 1 ? alone() : average())
            if (label.score > floor_) labels.push_back(label.number), scores.push_back(label.score);
        return labels.size() - before;
    }

private:
    static constexpr double TIE_BREAK = 1e-10;

    struct Run {  // The weights of one of the row's columns.
        const int32_t* outputs;
        const float* values;
        const int32_t* starts;  // Of each parent's children, or null.
        int32_t length, first, stop;  // The last two bound the weights of the children at hand.
        float x;
    };

    void look_up(const Row& row, int64_t item_size) {
        const SparseWeights& weights = forest_.weights;
        unit_.resize(row.length), runs_.clear();
        scale_to_unit(row, item_size, unit_.data());
        for (int64_t i = 0; i < row.length; i++) {
            const int64_t column = row.columns[i], start = weights.offset(column), line = forest_.listed[column];
            const int32_t length = weights.offset(column + 1) - start;
            const int32_t* starts = line ? forest_.directory + (line - 1) * (forest_.n_parents + 1) : nullptr;
            if (length)
                runs_.push_back({weights.outputs + start, (const float*)weights.values + start, starts, length, 0, 0, unit_[i]});
        }
    }

    // Without branches, which would be mispredicted half of the time.
    static int32_t place_of(int32_t output, const Run& run) {
        int32_t at = 0;
        for (int32_t left = run.length; left > 1; left -= left / 2)
            at += run.outputs[at + left / 2] < output ? left / 2 : 0;
        return at + (run.outputs[at] < output);
    }

    // Leaves in `sums_` the row's products with a parent's children, which are outputs [first, stop).
    void multiply(int64_t parent, int32_t first, int32_t stop) {
        for (Run& run : runs_) {  // All are found before any is read, so that cache misses overlap.
            if (run.starts) {
                run.first = run.starts[parent], run.stop = run.starts[parent + 1];
            } else {
                run.first = run.stop = place_of(first, run);
                while (run.stop < run.length && run.outputs[run.stop] < stop) run.stop++;
            }
            __builtin_prefetch(run.outputs + run.first), __builtin_prefetch(run.values + run.first);
            __builtin_prefetch(run.outputs + run.stop), __builtin_prefetch(run.values + run.stop);
        }
        sums_.assign(stop - first, 0);
        float* __restrict sums = sums_.data();
        for (const Run run : runs_)
            for (int32_t at = run.first; at < run.stop; at++) sums[run.outputs[at] - first] += run.x * run.values[at];
    }

    // The loss of a positive row, whose exponential the path's score is divided by.
    double loss(double score) const {
        if (forest_.logistic) return std::max(-score, 0.0) + std::log1p(std::exp(-std::abs(score)));
        // The hinge is 0 from a score of 1 on, so a row's surest labels would tie. A term too small
        // to show puts the one with the wider margins first.
        const double shortfall = std::max(1 - score, 0.0);
        return shortfall * shortfall + (score < 1 ? TIE_BREAK : TIE_BREAK / score);
    }

    // Calls take(score, label) for the labels that the beam reaches, but for some below bar().
    template <class Bar, class Take> void descend(int64_t tree, Bar bar, Take take) {
        const int64_t* widths = forest_.widths;
        const int32_t* order = forest_.labels + tree * widths[forest_.depth];
        int64_t level_start = tree * (forest_.weights.n_outputs / forest_.n_trees);
        int64_t parents_start = tree * (forest_.n_parents / forest_.n_trees);
        kept_.assign(1, {0.0, 0});
        for (int64_t depth = 1; depth <= forest_.depth; depth++) {
            nodes_.restart(beam_);
            for (const Scored& node : kept_) {
                if (node.score < nodes_.bar() || node.score < bar()) break;  // No child scores higher.
                const int64_t first = node.number * widths[depth] / widths[depth - 1];
                const int64_t stop = (node.number + 1) * widths[depth] / widths[depth - 1];
                const double* intercept = forest_.intercept + level_start;
                multiply(parents_start + node.number, level_start + first, level_start + stop);
                for (int64_t child = first; child < stop; child++) {
                    const double score = node.score - loss(sums_[child - first] + intercept[child]);
                    if (depth < forest_.depth) nodes_.offer(score, child);
                    else take(score, order[child]);
                }
            }
            kept_ = nodes_.sorted(), parents_start += widths[depth - 1], level_start += widths[depth];
        }
    }

    const std::vector<Scored>& alone() {
        best_.restart(k_);
        descend(0, [&] { return std::max(best_.bar(), log_floor_); }, [&](double score, int64_t label) {
            if (!(score < log_floor_)) best_.offer(score, label);
        });
        std::vector<Scored>& found = best_.sorted();
        for (Scored& label : found) label.score = std::exp(label.score);
        return found;
    }

    // A tree whose beam misses a label gives it a score of 0.
    const std::vector<Scored>& average() {
        const int64_t* widths = forest_.widths + forest_.depth - 1;
        const int64_t most = forest_.n_trees * std::min(beam_, widths[0]) * (widths[1] / widths[0] + 1);
        size_t size = 2;
        while (int64_t(size) < 2 * most) size *= 2;
        votes_.assign(size, {0.0, -1});  // A hash table of labels.
        for (int64_t tree = 0; tree < forest_.n_trees; tree++)
            descend(tree, [] { return -INFINITY; }, [&](double score, int64_t label) {
                size_t at = uint64_t(label) * 0x9E3779B97F4A7C15u >> 32 & (size - 1);
                while (votes_[at].number != label && votes_[at].number >= 0) at = (at + 1) & (size - 1);
                votes_[at] = {votes_[at].score + std::exp(score), label};
            });
        best_.restart(k_);
        for (const Scored& vote : votes_)
            if (vote.number >= 0 && vote.score / forest_.n_trees > floor_)
                best_.offer(vote.score / forest_.n_trees, vote.number);
        return best_.sorted();
    }

    Forest forest_;
    int64_t beam_, k_;
    double floor_, log_floor_;
    std::vector<float> unit_, sums_;
    std::vector<Run> runs_;
    std::vector<Scored> kept_, votes_;
    Ranking nodes_, best_;
};
