package patch

import (
	"encoding/json"
	"errors"
	"fmt"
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
}

type mirroredGroup struct {
	view   *mirroredView
	places map[uint64]*Row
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
		group = &mirroredGroup{view: m.views[index], places: map[uint64]*Row{}}
		m.groups[number] = group
		group.readEntries(r)
	case kind == sectionChange && group != nil:
		group.readEntries(r)
	case kind == sectionClose && group != nil:
		for place := range group.places {
			group.remove(place)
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
			g.remove(place)
			g.put(place, r)
		case entryRemove:
			g.remove(place)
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
	start, row := r.rest, &Row{ends: make([]int32, 1, 1+len(g.view.fields))}
	if g.view.Key != nil {
		row.ends[0] = int32(len(r.value(g.view.Key)))
	}
	for _, field := range g.view.fields {
		r.skip(field)
		row.ends = append(row.ends, int32(len(start)-len(r.rest)))
	}
	row.data = append(row.data, start[:len(start)-len(r.rest)]...)
	g.places[place], g.view.rows[string(row.key())] = row, row
}

// remove leaves the key alone if the row has moved, and this patch has put it in its new place already.
func (g *mirroredGroup) remove(place uint64) {
	if row := g.places[place]; row != nil && g.view.rows[string(row.key())] == row {
		delete(g.view.rows, string(row.key()))
	}
	delete(g.places, place)
}

func (g *mirroredGroup) update(place, fields uint64, r *reader) {
	row := g.places[place]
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
