#include "spank/srun/srun_options.hpp"

#include <dlfcn.h>
#include <array>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/slurm/release.hpp"

namespace steplace::srun {
namespace {

template <typename Type>
Type* exported(const char* name) {
  return reinterpret_cast<Type*>(dlsym(RTLD_DEFAULT, name));
}

struct Exports {
  void* options = exported<void>("opt");
  char* (*get)(void*, const char*) = exported<char*(void*, const char*)>("slurm_option_get");
  int (*set)(void*, const char*, const char*,
             bool) = exported<int(void*, const char*, const char*, bool)>("slurm_option_set");
  bool (*is_set)(void*, const char*) = exported<bool(void*, const char*)>("slurm_option_isset");
  bool (*reset)(void*, const char*) = exported<bool(void*, const char*)>("slurm_option_reset");
  bool (*set_by_cli)(void*, int) = exported<bool(void*, int)>("slurm_option_set_by_cli");
};

const Exports& exports() {
  static const Exports found;
  return found;
}

void set_raw(const char* name, const char* value) {
  if (exports().set(exports().options, name, value, false) != SLURM_SUCCESS || !is_set(name)) {
    fail("this srun does not let a plugin set --{}; ask your administrator for a newer steplace", name);
  }
}

}  // namespace

bool can_be_steered() {
  const Exports& found = exports();
  return found.options != nullptr && found.get != nullptr && found.set != nullptr &&
         found.is_set != nullptr && found.reset != nullptr && found.set_by_cli != nullptr;
}

bool is_set(const char* name) {
  return exports().is_set(exports().options, name);
}

std::string raw_value(const char* name) {
  return release::take_string(exports().get(exports().options, name)).value_or("");
}

std::optional<std::string> value(const char* name) {
  if (!is_set(name)) return std::nullopt;
  return raw_value(name);
}

std::string text(const char* name) {
  return value(name).value_or("");
}

int count(const char* name) {
  return std::max(parse_int(text(name)).value_or(0), 0);
}

bool is_typed(char letter) {
  return exports().set_by_cli(exports().options, letter);
}

void set(const char* name, const std::string& value) {
  set_raw(name, value.c_str());
  // srun spells these in its own way. The map and the GPUs that result are checked before any task starts.
  constexpr std::array<std::string_view, 3> kRespelled{"distribution", "gres", "mem"};
  if (!contains(kRespelled, name) && raw_value(name) != value) {
    fail("this srun changed --{}={} to {}; ask your administrator for a newer steplace", name, value,
         raw_value(name));
  }
}

void set_flag(const char* name) {
  set_raw(name, nullptr);
}

void reset(const char* name) {
  exports().reset(exports().options, name);
}

void reread_plugins_options() {
  auto* reread = exported<int()>("spank_process_env_options");
  if (reread == nullptr || reread() != 0) {
    fail("this srun does not let a plugin reach all components; ask your administrator for a newer steplace");
  }
}

int error_status() {
  const int* status = exported<int>("error_exit");
  return status != nullptr ? *status : 1;
}

int pending_signal() {
  const int* signal = exported<int>("srun_destroy_sig");
  return signal != nullptr ? *signal : 0;
}

}  // namespace steplace::srun
