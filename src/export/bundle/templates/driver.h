// A driver for the core's registers, in freestanding C99. It allocates nothing and takes no lock: the commands share
// registers, so one thread at a time may use a core.

#ifndef RNIC_CC_DRIVER_H
#define RNIC_CC_DRIVER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// What every function returns.
enum rnic_cc_result {
    RNIC_CC_OK = 0,
    RNIC_CC_NO_DEVICE = -1,    // no such core answers, or it has another major version
    RNIC_CC_UNKNOWN_NAME = -2,
    RNIC_CC_OUT_OF_RANGE = -3,
    RNIC_CC_REFUSED = -4,      // the core has no room for the QP, or does not have it
    RNIC_CC_UNSUPPORTED = -5   // the core was exported without the engine
};

// Fill in the first three, and call rnic_cc_probe. Offsets are in bytes. The core answers a refused command with SLVERR,
// which `write` must survive: the driver learns of it from a register.
struct rnic_cc {
    uint32_t (*read)(void *context, uint32_t offset);
    void (*write)(void *context, uint32_t offset, uint32_t value);
    void *context;
    uint32_t qps, width_bits;
};

// Addresses are in network order, and an IPv4 address is the first four bytes.
struct rnic_cc_qp {
    uint32_t number, peer_number;
    uint8_t traffic_class;  // the QP takes part if its low two bits are 01 or 10
    uint16_t pkey;
    int ipv6;
    uint32_t outer_tag, inner_tag;  // the TPID above the TCI, or 0 for none
    uint8_t local_mac[6], peer_mac[6], local_ip[16], peer_ip[16];
    unsigned program;  // 1 to 8, or 0 for DCQCN
};

struct rnic_cc_qp_state {
    uint32_t rate_kbps, target_kbps;
    uint32_t marks, cnps_received, cnps_sent;  // only the inline core counts these
};

int rnic_cc_probe(struct rnic_cc *core);
// Before any QP starts.
int rnic_cc_set_line_rate(struct rnic_cc *core, uint32_t kbps);
// "paper", "nvidia", "hpcc-ns3" or "tuned". The line rate and the pacer's credit stay; the minimum rate becomes the profile's.
// "tuned" follows the line rate, so set that first. It has rate hints only in a core that was exported with them.
int rnic_cc_set_profile(struct rnic_cc *core, const char *name);
// By NVIDIA's name and in its units, such as "rpg_time_reset". Set the "nvidia" profile first.
int rnic_cc_set_mlx5(struct rnic_cc *core, const char *name, uint32_t value);
int rnic_cc_open_qp(struct rnic_cc *core, const struct rnic_cc_qp *qp);
int rnic_cc_close_qp(struct rnic_cc *core, uint32_t number);
int rnic_cc_read_qp(struct rnic_cc *core, uint32_t number, struct rnic_cc_qp_state *state);
// Loads the rows that `rnic-cc compile` writes as program 1 to 8, which no QP may be running.
int rnic_cc_load_program(struct rnic_cc *core, unsigned program, const uint32_t (*rows)[3], unsigned count);
// The program of the QPs that the inline core learns from now on, or 0 for DCQCN.
int rnic_cc_choose_program(struct rnic_cc *core, unsigned program);
// By its register's name, such as "RX_CNP".
int rnic_cc_read_counter(struct rnic_cc *core, const char *name, uint32_t *value);
// The name of each counter from 0 on, and then a null pointer.
const char *rnic_cc_counter_name(unsigned index);

#ifdef __cplusplus
}
#endif

#endif
