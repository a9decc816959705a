// Uses every function of the driver. inline.rs carries out the accesses that it prints.

#include "rnic_cc.h"
#include "rnic_cc_driver.h"
#include <assert.h>
#include <stdio.h>
#include <string.h>

static uint32_t read_register(void *context, uint32_t offset) {
    unsigned value;
    printf("read %u\n", (unsigned)offset);
    fflush(stdout);
    assert(scanf("%u", &value) == 1);
    return context ? 0xFFFFFFFF : value;
}

static void write_register(void *context, uint32_t offset, uint32_t value) {
    (void)context;
    printf("write %u %u\n", (unsigned)offset, (unsigned)value);
}

int main(void) {
    static const uint32_t program[][3] = PROGRAM;
    struct rnic_cc core = {read_register, write_register, NULL, 0, 0}, absent = {read_register, write_register, &core, 0, 0};
    struct rnic_cc_qp qp = {0xABCDEF, 0x123456, 26 << 2 | 2, 0x8001, 0, 0x81006064, 0,
                            {2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 2}, {192, 0, 2, 1}, {192, 0, 2, 2}, 0};
    struct rnic_cc_qp_state state;
    uint32_t count = 0;

    assert(rnic_cc_probe(&absent) == RNIC_CC_NO_DEVICE);
    assert(rnic_cc_probe(&core) == RNIC_CC_OK && core.qps == 8 && core.width_bits == 512);
    assert(rnic_cc_set_line_rate(&core, 40000000) == RNIC_CC_OK && rnic_cc_set_line_rate(&core, 1) == RNIC_CC_OUT_OF_RANGE);
    assert(rnic_cc_set_profile(&core, "tuned") == RNIC_CC_OK && read_register(NULL, RNIC_CC_INCREASE_PERIOD_NS) == 14000);
    assert(read_register(NULL, RNIC_CC_ADDITIVE_STEP_KBPS) == 100000 && read_register(NULL, RNIC_CC_HYPER_STEP_KBPS) == 250000);
    assert(rnic_cc_set_profile(&core, "nvidia") == RNIC_CC_OK && rnic_cc_set_profile(&core, "nvidi") == RNIC_CC_UNKNOWN_NAME);
    assert(rnic_cc_set_mlx5(&core, "RPG_TIME_RESET", 100) == RNIC_CC_OK && rnic_cc_set_mlx5(&core, "dce_tcp_g", 1000) == RNIC_CC_OK);
    assert(rnic_cc_set_mlx5(&core, "rpg_gd", 10) == RNIC_CC_OK && rnic_cc_set_mlx5(&core, "rpg_min_dec_fac", 30) == RNIC_CC_OK);
    assert(rnic_cc_set_mlx5(&core, "min_time_between_cnps", 9) == RNIC_CC_OK && rnic_cc_set_mlx5(&core, "cnp_dscp", 40) == RNIC_CC_OK);
    assert(rnic_cc_set_mlx5(&core, "rate_to_set_on_first_cnp", 7000) == RNIC_CC_OK);
    assert(rnic_cc_set_mlx5(&core, "cnp_dscp", 64) == RNIC_CC_OUT_OF_RANGE && rnic_cc_set_mlx5(&core, "rpg", 1) == RNIC_CC_UNKNOWN_NAME);

    assert(rnic_cc_open_qp(&core, &qp) == RNIC_CC_OK && rnic_cc_open_qp(&core, &qp) == RNIC_CC_REFUSED);
    assert(rnic_cc_read_qp(&core, qp.number, &state) == RNIC_CC_OK && state.rate_kbps == 40000000);
    puts("traffic");
    assert(rnic_cc_read_qp(&core, qp.number, &state) == RNIC_CC_OK && state.rate_kbps == 7000000);
    assert(state.marks == 1 && state.cnps_received == 1 && state.cnps_sent == 1);
    assert(rnic_cc_read_counter(&core, "rx_cnp", &count) == RNIC_CC_OK && count == 1);
    assert(!strcmp(rnic_cc_counter_name(0), "RX_DATA") && !rnic_cc_counter_name(64));
    assert(rnic_cc_close_qp(&core, qp.number) == RNIC_CC_OK && rnic_cc_close_qp(&core, qp.number) == RNIC_CC_REFUSED);

    qp.program = 2;
    assert(rnic_cc_open_qp(&core, &qp) == RNIC_CC_REFUSED);
    assert(rnic_cc_load_program(&core, 2, program, sizeof program / sizeof *program) == RNIC_CC_OK);
    assert(rnic_cc_open_qp(&core, &qp) == RNIC_CC_OK && rnic_cc_read_qp(&core, qp.number, &state) == RNIC_CC_OK);
    assert(state.rate_kbps > 2999000 && state.rate_kbps < 3001000);
    return 0;
}
