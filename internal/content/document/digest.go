package document

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/text/names"
)

// Precision says how much of the way that a value is written counts. Layout and comments never do.
type Precision uint8

// The precisions, from the least to the most.
const (
	// Loose ignores quotes, the order and letter case of keys, keys without a value, and the brackets around a list of
	// one. None of those makes a difference to a struct of plain fields.
	Loose Precision = iota
	// Exact ignores only the order of keys, as a Go map and an any do.
	Exact
	// Ordered ignores nothing, since a type's own unmarshal method can see it all.
	Ordered
)

// Digest returns a fingerprint. It is empty for a null, and for a mapping in which nothing counts.
func (n *Node) Digest(precision Precision) string {
	if n.IsNull() {
		return ""
	}
	canonical := n.appendCanonical(nil, precision)
	if string(canonical) == "{}" {
		return ""
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16])
}

func (n *Node) appendCanonical(out []byte, precision Precision) []byte {
	switch {
	case n.Kind == Null:
		return append(out, '~')
	case n.IsScalar() && precision == Loose:
		return appendText(out, n.content())
	case n.IsScalar():
		return appendText(appendText(append(out, byte(n.Kind)), n.Tag), n.Text)
	case precision == Loose && len(n.Items) == 1 && n.Items[0].Kind != List:
		return n.Items[0].appendCanonical(out, precision)
	case n.Kind == List:
		out = append(out, '[')
		for _, item := range n.Items {
			out = item.appendCanonical(out, precision)
		}
		return append(out, ']')
	}
	fields := slices.Clone(n.Fields)
	if precision == Loose {
		fields = slices.DeleteFunc(fields, func(f Field) bool { return f.Value.IsNull() })
		for i := range fields {
			fields[i].Text = names.Fold(fields[i].Key)
		}
	}
	// Where merging has left a key in two spellings, a struct takes the first, so the order counts.
	if precision == Loose || precision == Exact && !n.overridesInOtherCase() {
		slices.SortStableFunc(fields, func(a, b Field) int { return strings.Compare(a.Text, b.Text) })
	}
	out = append(out, '{')
	for _, field := range fields {
		out = field.Value.appendCanonical(appendText(out, field.Text), precision)
	}
	return append(out, '}')
}

func (n *Node) overridesInOtherCase() bool {
	named, repeats := n.Named()
	return len(named)+len(repeats) < len(n.Fields)
}

func appendText(out []byte, text string) []byte {
	return append(append(strconv.AppendInt(out, int64(len(text)), 10), ':'), text...)
}
