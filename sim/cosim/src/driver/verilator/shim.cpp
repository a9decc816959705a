// The C interface of a Verilated core. pins.inc lists its pins in the order of the flat lists.

#include "Vcore.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

struct Instance {
    VerilatedContext context;
    std::unique_ptr<Vcore> core;
};

template <int Bits, int Words, class Pin> void put(Pin& pin, const uint64_t*& words) {
    uint64_t value = 0;
    for (int word = 0; word < Words; word++) value |= *words++ << word * Bits;
    pin = value;
}

template <int Bits, int Words, class Pin> void get(const Pin& pin, uint64_t*& words) {
    for (int word = 0; word < Words; word++) *words++ = uint64_t{pin} >> word * Bits & ~0ull >> (64 - Bits);
}

// Verilator keeps a pin of more than 64 bits in pieces of 32. Its words have 64 bits, or a number that divides 32.
template <int Bits, int Words, std::size_t Pieces> void put(VlWide<Pieces>& pin, const uint64_t*& words) {
    for (std::size_t piece = 0; piece < Pieces; piece++) pin[piece] = 0;
    for (int bit = 0; bit < Bits * Words; bit += Bits < 32 ? Bits : 32) {
        pin[bit / 32] |= uint32_t(words[bit / Bits] >> bit % Bits) << bit % 32;
    }
    words += Words;
}

template <int Bits, int Words, std::size_t Pieces> void get(const VlWide<Pieces>& pin, uint64_t*& words) {
    for (int bit = 0; bit < Bits * Words; bit += Bits) {
        uint64_t high = Bits > 32 ? uint64_t{pin[bit / 32 + 1]} << 32 : 0;
        *words++ = (high | pin[bit / 32]) >> bit % 32 & ~0ull >> (64 - Bits);
    }
}

}  // namespace

EXPORT Instance* core_new() {
    auto instance = new Instance;
    instance->context.threads(1);
    instance->core.reset(new Vcore{&instance->context});
    return instance;
}

EXPORT void core_free(Instance* instance) {
    Verilated::threadContextp(&instance->context);
    delete instance;
}

EXPORT void core_tick(Instance* instance, const uint64_t* inputs, uint64_t* outputs) {
    Vcore& core = *instance->core;
#define INPUT(name, bits, words) put<bits, words>(core.name, inputs);
#define OUTPUT(name, bits, words) get<bits, words>(core.name, outputs);
#define EDGE core.clk = 0, core.eval(), core.clk = 1, core.eval();
#include "pins.inc"
}
