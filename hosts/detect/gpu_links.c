/* A GPU's links to its host and to other GPUs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/json.h"
#include "hosts/detect/device.h"
#include "hosts/detect/nvml.h"
#include "hosts/detect/sysfs.h"

enum { MOST_BRIDGES = 12 };

/* NAN is unknown. */
struct pcie_link {
    double generation, lanes;
};

static double if_plausible(double figure)
{
    return figure >= 1 && figure <= 32 ? figure : NAN;
}

/* `which` is "max" or "current". The speed reads "16.0 GT/s PCIe". */
static struct pcie_link link_in_sysfs(const char *folder, const char *which)
{
    double gigatransfers = sysfs_number("%s/%s_link_speed", folder, which);
    return (struct pcie_link){
        if_plausible(round(gigatransfers < 8 ? gigatransfers / 2.5 : log2(gigatransfers))),
        if_plausible(sysfs_number("%s/%s_link_width", folder, which))};
}

static struct pcie_link link_in_nvml(struct nvml_card *card, enum nvml_reading generation,
                                     enum nvml_reading lanes)
{
    return (struct pcie_link){if_plausible(nvml_read(card, generation)),
                              if_plausible(nvml_read(card, lanes))};
}

static struct pcie_link lesser(struct pcie_link a, struct pcie_link b)
{
    return (struct pcie_link){fmin(a.generation, b.generation), fmin(a.lanes, b.lanes)};
}

/* A card states what it could do in any slot. In sysfs, the folders above its own are its bridges.
 * `now` may be NULL. */
static void narrow_to_path(const char *address, int bridges, struct pcie_link *now, struct pcie_link *most)
{
    for (int up = 0; up <= bridges; up++) {
        char *folder = must_format("/sys/bus/pci/devices/%s%.*s", address, 3 * up,
                                   "/../../../../../../../../../../../..");
        struct pcie_link limit = link_in_sysfs(folder, "max");
        /* A port with no wires, inside an Intel Arc or at a Thunderbolt tunnel, states the lowest speed. */
        if (!isnan(limit.lanes) && limit.generation != 1) {
            *most = lesser(*most, limit);
            if (now)
                *now = lesser(*now, link_in_sysfs(folder, "current"));
        }
        free(folder);
        if (isnan(limit.lanes))
            return;
    }
}

static bool runs_under_windows(void)
{
    char *release = sysfs_text("/proc/sys/kernel/osrelease");
    bool wsl = release && strcasestr(release, "microsoft");
    free(release);
    return wsl;
}

static void read_pcie(struct nvml_card *card, const char *address, struct pcie_link *now,
                      struct pcie_link *most)
{
    *most = link_in_nvml(card, NVML_MAX_PCIE_GENERATION, NVML_MAX_PCIE_LANES);
    if (!host_is_virtual()) /* a hypervisor's bridges state figures of their own making */
        narrow_to_path(address, MOST_BRIDGES, card ? NULL : now, most);
    else if (!card)
        narrow_to_path(address, 0, now, most);
    if (card)
        *now = link_in_nvml(card, NVML_PCIE_GENERATION, NVML_PCIE_LANES);
    if (runs_under_windows()) /* which hides the slot, so the width in use stands for it */
        most->lanes = now->lanes;
}

static const char *host_link_of(const struct device_info *info)
{
    if (info->integrated || info->kind == DEVICE_CPU)
        return "shared memory";
    bool superchip =
        strstr(info->name, "GH200") || strstr(info->name, "GB200") || strstr(info->name, "GB300");
    return superchip ? "NVLink" : "PCIe";
}

void describe_gpu_links(json_t *device, const struct device_info *info, struct nvml_card *card)
{
    struct pcie_link now = {NAN, NAN}, most = {NAN, NAN};
    put_text(device, "host_link", host_link_of(info));
    if (field_is(device, "host_link", "PCIe")) /* the others report a PCIe link too, which carries no data */
        read_pcie(card, info->pci_address, &now, &most);
    json_t *pcie = ensure_object(device, "pcie");
    put_count(pcie, "generation", now.generation);
    put_count(pcie, "lanes", now.lanes);
    put_count(pcie, "max_generation", most.generation);
    put_count(pcie, "max_lanes", most.lanes);
    put_number(pcie, "bytes_per_second",
               isnan(most.generation + most.lanes)
                   ? NAN
                   : peak_pcie_bandwidth((int)most.generation, (int)most.lanes));
    put_count(device, "nvlinks", nvml_read(card, NVML_LINKS_UP));
    json_object_set_new(device, "nvlink_ends", nvml_link_ends(card));
}

double nvlinks_between(const json_t *device, const json_t *peer)
{
    const json_t *direct = json_object_get(field(device, "nvlink_ends"), field_text(peer, "pci_address", ""));
    return direct ? json_number_value(direct) : field_number(device, "nvlinks");
}
