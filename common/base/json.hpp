#pragma once

// Any record with a schema, as JSON and back. A type with a form of its own overloads both functions.

#include <algorithm>
#include <concepts>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/fields.hpp"

namespace steplace {

using Json = nlohmann::ordered_json;

template <typename Type>
inline constexpr bool kIsVector = false;
template <typename Item>
inline constexpr bool kIsVector<std::vector<Item>> = true;

template <typename Type>
inline constexpr bool kIsMap = false;
template <typename Item>
inline constexpr bool kIsMap<std::map<std::string, Item>> = true;

template <typename Type>
inline constexpr bool kIsOptional = false;
template <typename Item>
inline constexpr bool kIsOptional<std::optional<Item>> = true;

/// A record that cannot be compared is always written.
template <typename Type>
bool is_left_out(const Type& value, const Type& preset) {
  if constexpr (kIsOptional<Type>) {
    return !value;
  } else if constexpr (std::equality_comparable<Type>) {
    return value == preset;
  }
  return false;
}

/// Null if there is none. The library's own search is several times slower, as it measures `name` at each
/// key.
inline const Json* find_field(const Json& json, std::string_view name) {
  if (!json.is_object()) return nullptr;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (key == name) return &value;
  }
  return nullptr;
}

template <typename Type>
Json to_record(const Type& value) {
  if constexpr (HasFields<Type>) {
    static const Type kDefaults{};
    Json object = Json::object();
    for_each_field<Type>([&](std::string_view name, auto member) {
      if (!is_left_out(value.*member, kDefaults.*member))
        object[std::string(name)] = to_record(value.*member);
    });
    return object;
  } else if constexpr (kIsOptional<Type>) {
    return to_record(value.value());
  } else if constexpr (kIsVector<Type>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(to_record(item));
    return list;
  } else if constexpr (std::is_enum_v<Type>) {
    return std::string(name_of(value));
  } else {
    return value;
  }
}

/// Fields that it does not know are skipped, so a later release may add some.
template <typename Type>
void from_record(const Json& json, Type& value) {
  if constexpr (HasFields<Type>) {
    for_each_field<Type>([&](std::string_view name, auto member) {
      if (const Json* field = find_field(json, name)) from_record(*field, value.*member);
    });
  } else if constexpr (kIsOptional<Type>) {
    from_record(json, value.emplace());
  } else if constexpr (kIsVector<Type>) {
    for (const Json& item : json) from_record(item, value.emplace_back());
  } else if constexpr (std::is_enum_v<Type>) {
    const auto& names = kSchema<Type>;
    const auto found = std::find(names.begin(), names.end(), json.get<std::string>());
    if (found == names.end()) fail("unknown word {}", json.dump());
    value = static_cast<Type>(found - names.begin());
  } else if constexpr (std::is_integral_v<Type> && !std::is_same_v<Type, bool>) {
    // The library would cut any number down to fit.
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<Type>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<Type>(json.get<std::int64_t>());
    if (!fits) fail("a value is not a whole number within its range");
    json.get_to(value);
  } else if constexpr (kIsMap<Type>) {
    for (const auto& item : json.items()) from_record(item.value(), value[item.key()]);
  } else {
    json.get_to(value);
  }
}

/// One line, without its end. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace steplace
