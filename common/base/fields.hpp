#pragma once

// A record's fields are listed once, as its `kSchema`. Its JSON form comes from that list.

#include <array>
#include <string_view>
#include <tuple>
#include <utility>

namespace steplace {

template <typename Record, typename Value>
struct Field {
  std::string_view name;
  Value Record::* member;
};
template <typename Record, typename Value>
Field(const char*, Value Record::*) -> Field<Record, Value>;

/// A tuple of `Field`s for a record; an array of names for an enumeration.
template <typename Type>
inline constexpr auto kSchema = nullptr;

template <typename Type>
concept HasFields = std::is_class_v<Type> && !std::is_null_pointer_v<decltype(kSchema<Type>)>;

template <HasFields Record, typename Visit>
void for_each_field(const Visit& visit) {
  std::apply([&](const auto&... field) { (visit(field.name, field.member), ...); }, kSchema<Record>);
}

template <typename Enum>
std::string_view name_of(Enum value) {
  return kSchema<Enum>.at(std::to_underlying(value));
}

}  // namespace steplace
