#include "common/binding/devices.hpp"

#include <algorithm>
#include <map>

#include "common/base/file.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/binding/hwloc_calls.hpp"

namespace steplace {
namespace {

constexpr unsigned kNvidia = 0x10de;
constexpr unsigned kAmd = 0x1002;
constexpr unsigned kIntel = 0x8086;

bool is_gpu(const hwloc_obj& device) {
  constexpr unsigned kDisplay = 0x03;
  constexpr unsigned kAccelerator = 0x12;
  const auto& pci = device.attr->pcidev;
  // Intel's on the first bus is part of the processor.
  return (pci.class_id >> 8 == kDisplay || pci.class_id >> 8 == kAccelerator) &&
         (pci.vendor_id != kIntel || pci.bus != 0);
}

std::string bus_address(const hwloc_obj& device) {
  const auto& pci = device.attr->pcidev;
  return formatted("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

Device describe(const hwloc_obj& device, std::string name) {
  const hwloc_obj* above = &device;
  while (above->cpuset == nullptr) above = above->parent;
  return {std::move(name), format_id_list(ids_in(above->nodeset)), format_id_list(ids_in(above->cpuset))};
}

std::vector<std::string> files_of_gpu(const std::string& address) {
  std::vector<std::string> files;
  const std::string facts =
      read_file(formatted("/proc/driver/nvidia/gpus/{}/information", address)).value_or("");
  for (const auto line : whole_lines(facts)) {
    if (line.starts_with("Device Minor:"))
      files.push_back(formatted("/dev/nvidia{}", trim(line.substr(line.find(':') + 1))));
  }
  for (const auto& name : list_folder(formatted("/sys/bus/pci/devices/{}/drm", address)))
    files.push_back("/dev/dri/" + name);
  return files;
}

/// MPI knows a card by its InfiniBand name, if it has one. Empty for what is no card.
std::string card_name(const hwloc_obj& device) {
  std::string name;
  for (const hwloc_obj* part = device.io_first_child; part != nullptr; part = part->next_sibling) {
    if (part->type != HWLOC_OBJ_OS_DEVICE || part->name == nullptr) continue;
    if (part->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) return part->name;
    if (part->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK && name.empty()) name = part->name;
  }
  return name;
}

std::vector<Device> in_slurms_order(std::vector<Device> on_bus, const std::vector<std::string>& files) {
  if (files.empty()) return on_bus;
  const bool knows_files = any_of(on_bus, [](const Device& gpu) { return !gpu.files.empty(); });
  std::vector<Device> gpus(files.size());
  for (std::size_t at = 0; at < files.size(); ++at) {
    const auto found =
        std::ranges::find_if(on_bus, [&](const Device& gpu) { return contains(gpu.files, files[at]); });
    if (found != on_bus.end()) gpus[at] = *found;
    if (!knows_files && on_bus.size() == files.size()) gpus[at] = on_bus[at];
    add_once(gpus[at].files, files[at]);
  }
  return gpus;
}

}  // namespace

IdSet Devices::cpus_near(const IdSet& some_gpus) const {
  IdSet near;
  for (const int gpu : some_gpus) {
    if (gpu >= length(gpus) || gpus[gpu].cpus.empty()) return {};
    add_all(near, parse_id_list(gpus[gpu].cpus));
  }
  return near;
}

IdSet Devices::gpus_among(const std::vector<std::string>& files) const {
  IdSet found;
  for (int gpu = 0; gpu < length(gpus); ++gpu) {
    if (any_of(gpus[gpu].files, [&](const std::string& file) { return contains(files, file); }))
      found.insert(gpu);
  }
  return found;
}

Devices discover_devices(const std::vector<std::string>& gpu_files, bool are_constrained) {
  const Machine machine = load_machine(Detail::devices);
  Devices devices{.are_constrained = are_constrained};
  std::map<unsigned, std::vector<Device>> by_vendor;
  for (const hwloc_obj* device = HWLOC(get_obj_by_depth)(machine.get(), HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
       device != nullptr; device = device->next_cousin) {
    if (is_gpu(*device)) {
      Device& gpu =
          by_vendor[device->attr->pcidev.vendor_id].emplace_back(describe(*device, bus_address(*device)));
      gpu.files = files_of_gpu(gpu.name);
    } else if (std::string name = card_name(*device); !name.empty()) {
      devices.cards.push_back(describe(*device, std::move(name)));
    }
  }
  // Any other is for the console.
  for (const unsigned vendor : {kNvidia, kAmd, kIntel}) {
    if (!devices.gpus.empty() || by_vendor[vendor].empty()) continue;
    devices.gpus = by_vendor[vendor];
    devices.are_amds = vendor == kAmd;
  }
  std::ranges::sort(devices.gpus, {}, &Device::name);
  devices.gpus = in_slurms_order(std::move(devices.gpus), gpu_files);
  return devices;
}

}  // namespace steplace
