// XMP packets, which are RDF in XML (ISO 16684-1).
#pragma once

#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace pixrush {

// A property of a packet, or a field or array item of a property. RDF writes it as an element or as
// an attribute.
class XmpProperty {
 public:
  explicit XmpProperty(pugi::xml_node element, pugi::xml_attribute attribute = {})
      : element_(element), attribute_(attribute) {}

  // Returns the name with its prefix, as in "tiff:Orientation".
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string_view local_name() const;
  // A structure or an array has no value of its own.
  [[nodiscard]] std::string_view value() const;
  // Returns the fields and items directly within this property.
  [[nodiscard]] std::vector<XmpProperty> parts() const;
  [[nodiscard]] size_t serialized_bytes() const;

  void set_value(const std::string& value);
  // This object and those of its parts must not be used afterwards.
  void remove();

 private:
  pugi::xml_node element_;
  pugi::xml_attribute attribute_;
};

class XmpDocument {
 public:
  // Returns nothing for text that is not well-formed, or has more nodes than any real packet.
  static std::optional<XmpDocument> parse(std::string_view packet);

  // Returns the top-level properties.
  [[nodiscard]] std::vector<XmpProperty> properties() const;
  // Returns whether both documents have an rdf:RDF element, without which nothing is added.
  bool add_properties_of(const XmpDocument& other);
  // Removes the <?xpacket?> instructions around the XML.
  void remove_wrapper();

  // The text has no padding and no indentation.
  [[nodiscard]] std::string serialize() const;

 private:
  [[nodiscard]] pugi::xml_node rdf() const;

  pugi::xml_document xml_;
};

}  // namespace pixrush
