#include "rnic_cc_driver.h"
#include "rnic_cc.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REFUSED_BIT 4u
#define PROGRAMS 8u
#define PROGRAM_ADDRESSES 512u

static const struct {
    const char *name;
    uint32_t offset;
} counters[] = {
    /* COUNTERS */
};

// A value x gives (plus + times * x) / over, or 2 to the power of plus - x where over is 0.
static const struct {
    const char *name;
    uint32_t least, most, offset;
    int32_t plus, times, over;
} parameters[] = {
    /* PARAMETERS */
};

static const uint32_t paper[][2] = RNIC_CC_PROFILE_PAPER;
static const uint32_t nvidia[][2] = RNIC_CC_PROFILE_NVIDIA;
static const uint32_t hpcc_ns3[][2] = RNIC_CC_PROFILE_HPCC_NS3;
static const uint32_t tuned[][2] = RNIC_CC_PROFILE_TUNED;
static const struct {
    const char *name;
    const uint32_t (*values)[2];
} profiles[] = {{"paper", paper}, {"nvidia", nvidia}, {"hpcc-ns3", hpcc_ns3}, {"tuned", tuned}};

static uint32_t get(struct rnic_cc *core, uint32_t offset) {
    return core->read(core->context, offset);
}

static void put(struct rnic_cc *core, uint32_t offset, uint32_t value) {
    core->write(core->context, offset, value);
}

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static int same(const char *first, const char *second) {
    while (*first && lower(*first) == lower(*second)) first++, second++;
    return *first == *second;
}

static uint32_t number_of(const uint8_t *bytes, unsigned count) {
    uint32_t number = 0;
    while (count--) number = number << 8 | *bytes++;
    return number;
}

static int command(struct rnic_cc *core, uint32_t code, uint32_t number) {
    if (number > RNIC_CC_QP_NUMBER_MAX) return RNIC_CC_OUT_OF_RANGE;
    put(core, RNIC_CC_QP_NUMBER, number);
    put(core, RNIC_CC_QP_COMMAND, code);
    return get(core, RNIC_CC_QP_STATUS) & REFUSED_BIT ? RNIC_CC_REFUSED : RNIC_CC_OK;
}

int rnic_cc_probe(struct rnic_cc *core) {
    if (get(core, RNIC_CC_ID) != RNIC_CC_ID_VALUE) return RNIC_CC_NO_DEVICE;
    if (get(core, RNIC_CC_VERSION) >> 16 != RNIC_CC_VERSION_VALUE >> 16) return RNIC_CC_NO_DEVICE;
    core->qps = get(core, RNIC_CC_BUILD_QPS);
    core->width_bits = get(core, RNIC_CC_BUILD_WIDTH);
    return RNIC_CC_OK;
}

int rnic_cc_set_line_rate(struct rnic_cc *core, uint32_t kbps) {
    if (kbps < RNIC_CC_LINE_RATE_KBPS_MIN || kbps > RNIC_CC_LINE_RATE_KBPS_MAX) return RNIC_CC_OUT_OF_RANGE;
    put(core, RNIC_CC_LINE_RATE_KBPS, kbps);
    return RNIC_CC_OK;
}

int rnic_cc_set_profile(struct rnic_cc *core, const char *name) {
    for (unsigned profile = 0; profile < COUNT(profiles); profile++) {
        if (!same(name, profiles[profile].name)) continue;
        for (unsigned row = 0; row < COUNT(paper); row++) {
            const uint32_t *value = profiles[profile].values[row];
            if (value[0] != RNIC_CC_PACER_CREDIT_NS) put(core, value[0], value[1]);
        }
        if (profiles[profile].values == tuned) {
            uint32_t kbps = get(core, RNIC_CC_LINE_RATE_KBPS);
            put(core, RNIC_CC_ADDITIVE_STEP_KBPS, kbps / RNIC_CC_TUNED_ADDITIVE_DIVISOR);
            put(core, RNIC_CC_HYPER_STEP_KBPS, kbps / RNIC_CC_TUNED_HYPER_DIVISOR);
        }
        return RNIC_CC_OK;
    }
    return RNIC_CC_UNKNOWN_NAME;
}

int rnic_cc_set_mlx5(struct rnic_cc *core, const char *name, uint32_t value) {
    int result = RNIC_CC_UNKNOWN_NAME;
    for (unsigned row = 0; row < COUNT(parameters); row++) {
        int32_t plus = parameters[row].plus, times = parameters[row].times, over = parameters[row].over;
        if (!same(name, parameters[row].name)) continue;
        if (value < parameters[row].least || value > parameters[row].most) return RNIC_CC_OUT_OF_RANGE;
        put(core, parameters[row].offset, (uint32_t)(over ? (plus + times * (int32_t)value) / over : 1 << (plus - (int32_t)value)));
        result = RNIC_CC_OK;
    }
    return result;
}

int rnic_cc_choose_program(struct rnic_cc *core, unsigned program) {
#ifdef RNIC_CC_QP_PROGRAM
    if (program > PROGRAMS) return RNIC_CC_OUT_OF_RANGE;
    put(core, RNIC_CC_QP_PROGRAM, program);
    return RNIC_CC_OK;
#else
    (void)core;
    return program ? RNIC_CC_UNSUPPORTED : RNIC_CC_OK;
#endif
}

int rnic_cc_open_qp(struct rnic_cc *core, const struct rnic_cc_qp *qp) {
    unsigned learnt_program = 0;
    int result;
    if (qp->peer_number > RNIC_CC_QP_PEER_NUMBER_MAX) return RNIC_CC_OUT_OF_RANGE;
    put(core, RNIC_CC_QP_PEER_NUMBER, qp->peer_number);
    put(core, RNIC_CC_QP_TRAFFIC_CLASS, qp->traffic_class);
    put(core, RNIC_CC_QP_PKEY, qp->pkey);
    put(core, RNIC_CC_QP_IPV6, qp->ipv6 != 0);
    put(core, RNIC_CC_QP_OUTER_TAG, qp->outer_tag);
    put(core, RNIC_CC_QP_INNER_TAG, qp->inner_tag);
    put(core, RNIC_CC_QP_LOCAL_MAC_HIGH, number_of(qp->local_mac, 2));
    put(core, RNIC_CC_QP_LOCAL_MAC_LOW, number_of(qp->local_mac + 2, 4));
    put(core, RNIC_CC_QP_PEER_MAC_HIGH, number_of(qp->peer_mac, 2));
    put(core, RNIC_CC_QP_PEER_MAC_LOW, number_of(qp->peer_mac + 2, 4));
    for (unsigned byte = 0; byte < 16; byte += 4) {
        put(core, RNIC_CC_QP_LOCAL_IP0 + byte, number_of(qp->local_ip + byte, 4));
        put(core, RNIC_CC_QP_PEER_IP0 + byte, number_of(qp->peer_ip + byte, 4));
    }
#ifdef RNIC_CC_QP_PROGRAM
    learnt_program = get(core, RNIC_CC_QP_PROGRAM);
#endif
    result = rnic_cc_choose_program(core, qp->program);
    if (result == RNIC_CC_OK) result = command(core, RNIC_CC_COMMAND_START, qp->number);
    rnic_cc_choose_program(core, learnt_program);
    return result;
}

int rnic_cc_close_qp(struct rnic_cc *core, uint32_t number) {
    return command(core, RNIC_CC_COMMAND_RESET, number);
}

int rnic_cc_read_qp(struct rnic_cc *core, uint32_t number, struct rnic_cc_qp_state *state) {
    int result = command(core, RNIC_CC_COMMAND_READ, number);
    if (result != RNIC_CC_OK) return result;
    state->rate_kbps = get(core, RNIC_CC_QP_RATE_KBPS);
    state->target_kbps = get(core, RNIC_CC_QP_TARGET_KBPS);
#ifdef RNIC_CC_QP_MARKS
    state->marks = get(core, RNIC_CC_QP_MARKS);
    state->cnps_received = get(core, RNIC_CC_QP_CNPS_RECEIVED);
    state->cnps_sent = get(core, RNIC_CC_QP_CNPS_SENT);
#else
    state->marks = state->cnps_received = state->cnps_sent = 0;
#endif
    return RNIC_CC_OK;
}

int rnic_cc_load_program(struct rnic_cc *core, unsigned program, const uint32_t (*rows)[3], unsigned count) {
#ifdef RNIC_CC_QP_PROGRAM
    if (program < 1 || program > PROGRAMS) return RNIC_CC_OUT_OF_RANGE;
    for (unsigned row = 0; row < count; row++) {
        if (rows[row][0] >= PROGRAM_ADDRESSES || rows[row][1] > RNIC_CC_PROGRAM_HIGH_MAX) return RNIC_CC_OUT_OF_RANGE;
    }
    for (unsigned row = 0; row < count; row++) {
        put(core, RNIC_CC_PROGRAM_ADDRESS, PROGRAM_ADDRESSES * (program - 1) + rows[row][0]);
        put(core, RNIC_CC_PROGRAM_HIGH, rows[row][1]);
        put(core, RNIC_CC_PROGRAM_WORD, rows[row][2]);
    }
    return RNIC_CC_OK;
#else
    (void)core, (void)program, (void)rows, (void)count;
    return RNIC_CC_UNSUPPORTED;
#endif
}

int rnic_cc_read_counter(struct rnic_cc *core, const char *name, uint32_t *value) {
    for (unsigned row = 0; row < COUNT(counters); row++) {
        if (!same(name, counters[row].name)) continue;
        *value = get(core, counters[row].offset);
        return RNIC_CC_OK;
    }
    return RNIC_CC_UNKNOWN_NAME;
}

const char *rnic_cc_counter_name(unsigned index) {
    return index < COUNT(counters) ? counters[index].name : (const char *)0;
}
