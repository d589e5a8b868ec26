// GObject properties that read and write the members of an element's settings.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>

#include "plugin/gst/caps_fields.hpp"
#include "plugin/gst/guarded.hpp"
#include "plugin/gst/object.hpp"

namespace cudaimage::plugin {

struct PropertyAccess {
  std::function<void(Object&, GValue*)> get;
  std::function<void(Object&, const GValue*)> set;
};

void install_property(GstElementClass* element_class, GParamSpec* spec, PropertyAccess access);

template <class Enum>
constexpr GEnumValue enum_value(Enum value, const char* name, const char* meaning) {
  return {static_cast<gint>(value), meaning, name};
}

// Registers the type on first use. `values` is static and ends with {}.
GType enum_type(const char* name, const GEnumValue* values);

// For cudaimage::Border and cudaimage::ScaleMethod.
GType border_type();
GType scale_method_type();

// A property that may change while playing can follow a control source.
enum class Mutable { WhenStopped, WhilePlaying };

// Installs properties for the members of an Owner's Settings. Their defaults are those of Settings{}.
template <class Owner, class Settings>
class Properties {
 public:
  // `changed` runs after each change, on the thread that made it.
  Properties(GstElementClass* element_class, Guarded<Settings> Owner::*settings,
             Mutable when = Mutable::WhilePlaying, void (*changed)(Owner&) = nullptr)
      : element_class_(element_class),
        settings_(settings),
        changed_(changed),
        flags_(static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                        (when == Mutable::WhilePlaying
                                             ? GST_PARAM_MUTABLE_PLAYING | GST_PARAM_CONTROLLABLE
                                             : GST_PARAM_MUTABLE_READY))) {}

  void add(bool Settings::*member, const char* name, const char* meaning) const {
    install(member, g_param_spec_boolean(name, name, meaning, Settings{}.*member, flags_),
            g_value_get_boolean, g_value_set_boolean);
  }

  void add(int Settings::*member, const char* name, const char* meaning, int low, int high) const {
    install(member, g_param_spec_int(name, name, meaning, low, high, Settings{}.*member, flags_),
            g_value_get_int, g_value_set_int);
  }

  void add(uint32_t Settings::*member, const char* name, const char* meaning) const {
    install(member, g_param_spec_uint(name, name, meaning, 0, G_MAXUINT32, Settings{}.*member, flags_),
            g_value_get_uint, g_value_set_uint);
  }

  void add(uint64_t Settings::*member, const char* name, const char* meaning, uint64_t low,
           uint64_t high) const {
    install(member, g_param_spec_uint64(name, name, meaning, low, high, Settings{}.*member, flags_),
            g_value_get_uint64, g_value_set_uint64);
  }

  void add(double Settings::*member, const char* name, const char* meaning, double low, double high) const {
    install(member, g_param_spec_double(name, name, meaning, low, high, Settings{}.*member, flags_),
            g_value_get_double, g_value_set_double);
  }

  // From 0 up.
  void add(Fraction Settings::*member, const char* name, const char* meaning) const {
    const auto [numerator, denominator] = Settings{}.*member;
    install(
        member,
        gst_param_spec_fraction(name, name, meaning, 0, 1, G_MAXINT, 1, numerator, denominator, flags_),
        [](const GValue* value) {
          return Fraction{gst_value_get_fraction_numerator(value), gst_value_get_fraction_denominator(value)};
        },
        [](GValue* value, Fraction held) {
          gst_value_set_fraction(value, held.numerator, held.denominator);
        });
  }

  // Null counts as empty.
  void add(std::string Settings::*member, const char* name, const char* meaning) const {
    install(
        member, g_param_spec_string(name, name, meaning, (Settings{}.*member).c_str(), flags_),
        [](const GValue* value) { return take_string(g_value_dup_string(value)); },
        [](GValue* value, const std::string& held) { g_value_set_string(value, held.c_str()); });
  }

  // For a number that follows the format until it is set. Until then it reads as `shown`.
  void add(std::optional<int> Settings::*member, const char* name, const char* meaning, int low, int high,
           int shown) const {
    install(member, g_param_spec_int(name, name, meaning, low, high, shown, flags_), g_value_get_int,
            g_value_set_int);
  }

  void add(std::optional<double> Settings::*member, const char* name, const char* meaning, double low,
           double high, double shown) const {
    install(member, g_param_spec_double(name, name, meaning, low, high, shown, flags_), g_value_get_double,
            g_value_set_double);
  }

  template <class Enum>
  requires std::is_enum_v<Enum>
  void add(Enum Settings::*member, const char* name, const char* meaning, GType type) const {
    install(member,
            g_param_spec_enum(name, name, meaning, type, static_cast<gint>(Settings{}.*member), flags_),
            g_value_get_enum, g_value_set_enum);
  }

 private:
  template <class Member, class Read, class Write>
  void install(Member Settings::*member, GParamSpec* spec, Read read, Write write) const {
    using Stored = std::invoke_result_t<Read, const GValue*>;
    const auto get = [member, spec, write, settings = settings_](Object& element, GValue* value) {
      const Member held = (static_cast<Owner&>(element).*settings).get().*member;
      if constexpr (std::is_same_v<Member, std::optional<Stored>>) {
        held ? write(value, *held) : g_param_value_set_default(spec, value);
      } else {
        write(value, static_cast<Stored>(held));
      }
    };
    const auto set = [member, read, settings = settings_, changed = changed_](Object& element,
                                                                              const GValue* value) {
      auto& owner = static_cast<Owner&>(element);
      (owner.*settings).set(member, static_cast<Member>(read(value)));
      if (changed) changed(owner);
    };
    install_property(element_class_, spec, {get, set});
  }

  GstElementClass* element_class_;
  Guarded<Settings> Owner::*settings_;
  void (*changed_)(Owner&);
  GParamFlags flags_;
};

}  // namespace cudaimage::plugin
