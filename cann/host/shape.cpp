// gert::Shape, with CANN's quirks, and the notes taken as it is used.
#include <cstdlib>

#include "host.h"

namespace npuref::cann {

char failure[160];

void fail(const char* what, long long number) {
  std::snprintf(failure, sizeof failure, what, number);
  std::fprintf(stderr, "%s\n", failure);
  std::abort();
}

namespace {

constexpr size_t kSlots = gert::Shape::kMaxDimNum;

OutputSlot* output_holding(const gert::Shape* shape) {
  if (frame == nullptr) return nullptr;
  for (std::vector<OutputSlot>* slots : {&frame->outputs, &frame->greatest}) {
    for (OutputSlot& output : *slots) {
      if (output.shape == shape) return &output;
    }
  }
  return nullptr;
}

void note_rank_write(const gert::Shape* shape, CodeAddress caller) {
  if (OutputSlot* output = output_holding(shape)) {
    output->written = true;
    output->rank_writer = caller;
  }
}

void note_dim_writes(const gert::Shape* shape, size_t begin, size_t end, CodeAddress caller) {
  if (OutputSlot* output = output_holding(shape)) {
    output->written = true;
    std::fill(output->dim_writers + begin, output->dim_writers + end, caller);
  }
}

void note_read(size_t index, size_t rank, CodeAddress caller) {
  if (index < rank) return;
  trace->exposed_slots = true;
  if (trace->past_rank == 0) trace->past_rank = caller;
}

size_t checked_rank(size_t rank) {
  if (rank > kSlots)
    fail("uses a shape of rank %lld, which overruns its 25 slots", static_cast<long long>(rank));
  return rank;
}

size_t checked_slot(size_t index) {
  if (index >= kSlots)
    fail("indexes a shape with [%lld], outside its 25 slots", static_cast<long long>(index));
  return index;
}

}  // namespace
}  // namespace npuref::cann

namespace gert {

namespace cann = npuref::cann;

void NpurefShapeAccess::load(Shape& shape, const std::vector<int64_t>& dims, int64_t fill) {
  shape.rank_ = cann::checked_rank(dims.size());
  std::fill(std::copy(dims.begin(), dims.end(), shape.slots_), std::end(shape.slots_), fill);
}

Shape::Shape() : rank_(0), slots_{} {}

Shape::Shape(const std::initializer_list<int64_t>& dims) : Shape() {
  if (dims.size() > kMaxDimNum) return;
  rank_ = dims.size();
  std::copy(dims.begin(), dims.end(), slots_);
}

Shape::Shape(const Shape& other) : rank_(cann::checked_rank(other.rank_)) {
  const int64_t indeterminate = cann::frame == nullptr ? 0 : cann::frame->query.fill;
  std::fill(std::copy_n(other.slots_, rank_, slots_), std::end(slots_), indeterminate);
}

Shape& Shape::operator=(const Shape& other) {
  if (this != &other) {
    rank_ = cann::checked_rank(other.rank_);
    std::copy_n(other.slots_, rank_, slots_);
  }
  cann::note_rank_write(this, NPUREF_CALLER);
  cann::note_dim_writes(this, 0, rank_, NPUREF_CALLER);
  return *this;
}

bool Shape::operator==(const Shape& other) const {
  return rank_ == other.rank_ && std::equal(slots_, slots_ + cann::checked_rank(rank_), other.slots_);
}

bool Shape::operator!=(const Shape& other) const { return !(*this == other); }

const int64_t& Shape::operator[](size_t index) const {
  cann::note_read(index, rank_, NPUREF_CALLER);
  return slots_[cann::checked_slot(index)];
}

int64_t& Shape::operator[](size_t index) {
  cann::note_read(index, rank_, NPUREF_CALLER);
  cann::note_dim_writes(this, cann::checked_slot(index), index + 1, NPUREF_CALLER);
  return slots_[index];
}

size_t Shape::GetDimNum() const { return rank_; }

int64_t Shape::GetDim(size_t index) const {
  cann::note_read(index, rank_, NPUREF_CALLER);
  return index < kMaxDimNum ? slots_[index] : kInvalidDimValue;
}

int64_t Shape::GetShapeSize() const {
  int64_t product = 1;
  for (size_t i = 0; i < cann::checked_rank(rank_); ++i) {
    if (__builtin_mul_overflow(product, slots_[i], &product)) return kInvalidDimValue;
  }
  return product;
}

bool Shape::IsScalar() const { return rank_ == 0; }

void Shape::SetDimNum(size_t rank) {
  if (rank > rank_) cann::trace->exposed_slots = true;
  rank_ = rank;
  cann::note_rank_write(this, NPUREF_CALLER);
}

void Shape::SetDim(size_t index, int64_t value) {
  if (index >= kMaxDimNum) return;
  slots_[index] = value;
  cann::note_dim_writes(this, index, index + 1, NPUREF_CALLER);
  if (index > rank_) {  // CANN's rank grows to the index, one short of showing the value.
    cann::trace->exposed_slots = true;
    rank_ = index;
    cann::note_rank_write(this, NPUREF_CALLER);
  }
}

void Shape::SetScalar() {
  rank_ = 0;
  cann::note_rank_write(this, NPUREF_CALLER);
}

Shape& Shape::AppendDim(int64_t value) {
  if (rank_ >= kMaxDimNum) return *this;
  slots_[rank_++] = value;
  cann::note_rank_write(this, NPUREF_CALLER);
  cann::note_dim_writes(this, rank_ - 1, rank_, NPUREF_CALLER);
  return *this;
}

ExpandDimsType::ExpandDimsType(const char* pattern) {
  if (pattern == nullptr || std::strlen(pattern) > kMaxExpandSize) return;
  for (; pattern[size_] != '\0'; ++size_) {
    if (pattern[size_] == '1') SetExpandIndex(size_);
  }
}

ExpandDimsType::ExpandDimsType(int64_t packed)
    : size_(static_cast<uint64_t>(packed) >> kMaxExpandSize),
      ones_(size_ > kMaxExpandSize ? 0 : packed & 0xff) {}

ge::graphStatus ExpandDimsType::Expand(const Shape& shape, Shape& expanded) const {
  const size_t rank = shape.GetDimNum();
  size_t taken = 0;
  expanded.SetDimNum(0);
  for (size_t i = 0; i < size_ || taken < rank; ++i) {
    const bool inserted = rank != size_ && i < size_ && IsExpandIndex(i);
    if (!inserted && taken == rank) return ge::GRAPH_FAILED;
    expanded.AppendDim(inserted ? 1 : shape.GetDim(taken++));
  }
  return ge::GRAPH_SUCCESS;
}

// This form pads with ones and moves dims towards the end, so it never fails.
ge::graphStatus ExpandDimsType::Expand(Shape& shape) const {
  size_t unmoved = shape.GetDimNum();
  for (size_t i = unmoved; i < size_; ++i) shape.AppendDim(1);
  for (size_t i = size_; unmoved > 0 && i-- > unmoved;) {
    if (IsExpandIndex(i)) continue;
    shape.SetDim(i, shape.GetDim(--unmoved));
    shape.SetDim(unmoved, 1);
  }
  return ge::GRAPH_SUCCESS;
}

}  // namespace gert
