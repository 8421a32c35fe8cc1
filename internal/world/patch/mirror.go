package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Mirror holds what its patches have said, as encoded rows. The zero value waits for a reset.
type Mirror struct {
	tick   uint64
	views  []*mirroredView // nil until a reset
	groups map[uint64]*mirroredGroup
}

type mirroredView struct {
	View
	fields   []*Type
	rows     map[string]*Row // by encoded key
	bindings map[goTypes]View
	layouts  Layouts
}

type mirroredGroup struct {
	view *mirroredView
	// pages hold the rows by place. They lie close together, and a patch cannot claim much memory by naming a high place.
	pages map[uint64]*[pageRows]Row
}

const pageRows = 16

// row returns nil if the place is empty.
func (g *mirroredGroup) row(place uint64) *Row {
	if page := g.pages[place/pageRows]; page != nil && !page[place%pageRows].Empty() {
		return &page[place%pageRows]
	}
	return nil
}

// Tick returns that of the last patch.
func (m *Mirror) Tick() uint64 { return m.tick }

// Apply takes the next patch. After an error the mirror is empty, and waits for a reset.
func (m *Mirror) Apply(patch []byte) error {
	r := &reader{rest: patch}
	lead := r.take(1)[0]
	m.tick = r.number()
	switch {
	case lead == leadReset:
		m.reset(r)
	case lead != leadUpdate:
		r.fail(fmt.Errorf("it begins with the byte %d", lead))
	case m.views == nil:
		r.fail(errors.New("the mirror needs a reset first"))
	}
	for len(r.rest) > 0 {
		m.section(r)
	}
	if r.err != nil {
		*m = Mirror{}
	}
	return r.err
}

func (m *Mirror) reset(r *reader) {
	var d description
	if err := json.Unmarshal(r.take(r.count()), &d); err != nil {
		r.fail(fmt.Errorf("its description: %w", err))
	} else if d.Version != Version {
		r.fail(fmt.Errorf("its format has the version %d, and this program reads version %d", d.Version, Version))
	}
	m.views, m.groups = []*mirroredView{}, map[uint64]*mirroredGroup{}
	for _, v := range d.Views {
		if !v.Row.whole() || v.Key != nil && !v.Key.whole() || len(v.Row.Fields) > maxFields {
			r.fail(fmt.Errorf("the description of the view %.64q is not whole", v.Name))
			return
		}
		m.views = append(m.views, newMirroredView(v))
	}
}

func newMirroredView(v View) *mirroredView {
	view := &mirroredView{View: v, rows: map[string]*Row{}, bindings: map[goTypes]View{}}
	if v.Row.Kind != Struct {
		view.fields = []*Type{v.Row}
		return view
	}
	for _, f := range v.Row.Fields {
		view.fields = append(view.fields, f.Type)
	}
	return view
}

func (m *Mirror) section(r *reader) {
	head := r.number()
	number, kind := head>>2, head&3
	group := m.groups[number]
	switch {
	case kind == sectionOpen && group == nil:
		index := r.number()
		if index >= uint64(len(m.views)) {
			r.fail(fmt.Errorf("there is no view %d", index))
			return
		}
		group = &mirroredGroup{view: m.views[index], pages: map[uint64]*[pageRows]Row{}}
		m.groups[number] = group
		group.readEntries(r)
	case kind == sectionChange && group != nil:
		group.readEntries(r)
	case kind == sectionClose && group != nil:
		for _, page := range group.pages {
			for i := range page {
				group.view.remove(&page[i])
			}
		}
		delete(m.groups, number)
	default:
		r.fail(fmt.Errorf("a section of the kind %d does not fit the group %d", kind, number))
	}
}

func (g *mirroredGroup) readEntries(r *reader) {
	var place, fields uint64
	for left := r.count(); left > 0 && r.err == nil; left-- {
		head := r.number()
		place += head >> 2
		switch head & 3 {
		case entryPut:
			g.view.remove(g.row(place))
			g.put(place, r)
		case entryRemove:
			g.view.remove(g.row(place))
		case entryFields:
			fields = 0
			for i, bits := range r.take((len(g.view.fields) + 7) / 8) {
				fields |= uint64(bits) << (8 * i)
			}
			g.update(place, fields, r)
		case entrySameFields:
			g.update(place, fields, r)
		}
		place++
	}
}

func (g *mirroredGroup) put(place uint64, r *reader) {
	v, start := g.view, r.rest
	ends := make([]int32, 1, 1+maxFields)
	if v.Key != nil {
		ends[0] = int32(len(r.value(v.Key)))
	}
	for _, field := range v.fields {
		r.skip(field)
		ends = append(ends, int32(len(start)-len(r.rest)))
	}
	if g.pages[place/pageRows] == nil {
		g.pages[place/pageRows] = new([pageRows]Row)
	}
	row := &g.pages[place/pageRows][place%pageRows]
	*row = Row{data: slices.Clone(start[:len(start)-len(r.rest)]), ends: v.layouts.share(ends)}
	v.rows[string(row.key())] = row
}

// remove empties a row, which may be nil or empty already. It leaves the key alone if the row has moved, and this patch has put
// it in its new place.
func (v *mirroredView) remove(row *Row) {
	if row == nil || row.Empty() {
		return
	}
	if v.rows[string(row.key())] == row {
		delete(v.rows, string(row.key()))
	}
	*row = Row{}
}

func (g *mirroredGroup) update(place, fields uint64, r *reader) {
	row := g.row(place)
	if row == nil {
		r.fail(fmt.Errorf("it changes a row of %.64q that the mirror does not have", g.view.Name))
		return
	}
	for i, field := range g.view.fields {
		if fields>>i&1 != 0 {
			row.setField(i, r.value(field))
		}
	}
}
