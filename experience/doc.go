// Package experience reads the definitions that worlds are put together from, and chooses among them.
//
// A content tree is any [io/fs.FS] of YAML, JSON and .uplugin files, with data files under assets/. [Load] checks all
// of it and returns a [Content], or every problem with its file and line. [Content.Choose] picks an experience from a
// travel [URL] and the other [Sources], in Lyra's order. [Content.Plan] lists the features, assets and actions that
// loading it involves.
//
// The package holds data only: it runs no action, reads no asset and starts no goroutine, and the same tree always
// gives the same result. docs/content.md describes the format.
package experience
