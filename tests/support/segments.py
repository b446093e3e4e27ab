"""Inserts JPEG segments and PNG chunks into files, and reads them back."""

import hashlib
import struct
import zlib

XMP_IDENTIFIER = b"http://ns.adobe.com/xap/1.0/\0"
EXTENSION_IDENTIFIER = b"http://ns.adobe.com/xmp/extension/\0"
NAMESPACES = {
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "xmpGImg": "http://ns.adobe.com/xap/1.0/g/img/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "GImage": "http://ns.google.com/photos/1.0/image/",
    "GCamera": "http://ns.google.com/photos/1.0/camera/",
    "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
}


def xmp_packet(attributes="", elements=""):
    declarations = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
        <x:xmpmeta xmlns:x="adobe:ns:meta/">
          <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
            <rdf:Description rdf:about="" {declarations} {attributes}>{elements}</rdf:Description>
          </rdf:RDF>
        </x:xmpmeta><?xpacket end="w"?>""".encode()


def extension_segments(standard_attributes, extended_attributes):
    """Returns the standard packet's segment, and then those of its extension."""
    extension = xmp_packet(extended_attributes)
    guid = hashlib.md5(extension).hexdigest().upper()
    standard = xmp_packet(f'{standard_attributes} xmpNote:HasExtendedXMP="{guid}"')
    header = EXTENSION_IDENTIFIER + guid.encode() + struct.pack(">I", len(extension))
    return [(0xE1, XMP_IDENTIFIER + standard)] + [
        (0xE1, header + struct.pack(">I", at) + extension[at : at + 65400])
        for at in range(0, len(extension), 65400)
    ]


def with_segments(file, *segments):
    """Inserts segments after the start marker. Each is a marker code and a payload."""
    packed = (struct.pack(">BBH", 0xFF, code, len(data) + 2) + data for code, data in segments)
    return file[:2] + b"".join(packed) + file[2:]


def segments_of(file):
    """Yields the code and the payload of each segment before the first scan."""
    file, at = bytes(file), 2
    while file[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(file[at + 2 : at + 4], "big")
        yield file[at + 1], file[at + 4 : end]
        at = end


def with_chunks(file, *chunks):
    """Inserts chunks after IHDR. Each is a type and its data."""
    packed = (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    )
    return file[:33] + b"".join(packed) + file[33:]


def chunks_of(file):
    at = 8
    while at < len(file):
        end = at + 8 + int.from_bytes(file[at : at + 4], "big")
        yield file[at + 4 : at + 8], file[at + 8 : end]
        at = end + 4
