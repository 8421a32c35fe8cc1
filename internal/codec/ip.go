package codec

import (
	"bytes"
	"net"
)

// An IPv4 address has the same text whether its net.IP has 4 bytes or 16, and Go reads that text as 16 bytes. To tell
// them apart, the text of a 4-byte address has its length in a byte of its own, which CBOR allows and which a text so
// short never has otherwise. A form would not do, since earlier programs must go on reading so common a value.
const shortIPHead = majorText | 24

func writeIP(out []byte, pointer any) ([]byte, error) {
	ip := *pointer.(*net.IP)
	if len(ip) != net.IPv4len {
		return textCodec.write(out, pointer)
	}
	text := ip.String()
	return append(append(out, shortIPHead, byte(len(text))), text...), nil
}

func readIP(item []byte, pointer any) error {
	if err := textCodec.read(item, pointer); err != nil {
		return err
	}
	ip := pointer.(*net.IP)
	if item[0] == shortIPHead && !bytes.ContainsRune(item, ':') {
		*ip = ip.To4()
	}
	return nil
}
