package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// Writer is a claimed file's next content. It ends with [Writer.Commit] or [Writer.Discard].
type Writer struct {
	*os.File
	claim     *Claim
	temporary string // the file's name until it is published
	isShared  bool   // it took an older file's owner and mode
}

// Create starts a temporary file beside the claimed one, or opens a stream.
func (c *Claim) Create() (*Writer, error) {
	w := &Writer{claim: c}
	var err error
	if c.target == "" {
		w.File, err = c.guard.openStream(c.path)
	} else {
		err = w.openTemporary()
	}
	if err != nil {
		w.Discard()
		return nil, WriteError(c.path, err)
	}
	return w, nil
}

func (w *Writer) openTemporary() error {
	target := w.claim.target
	options := w.claim.options
	old, err := os.Lstat(target)
	// Another user must not gain access by creating the file in /tmp first.
	inherits := err == nil && old.Mode().IsRegular() && !options.Secret &&
		(!options.Private || !isUntrusted(target, old))
	// Whoever opened the file while its mode was wider could read it later.
	mode := fs.FileMode(0o666)
	if inherits || options.Private || options.Secret {
		mode = 0o600
	}
	name := filepath.Join(filepath.Dir(target), fmt.Sprintf(".madsh-%x.tmp", rand.Uint64()))
	if w.File, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return err
	}
	w.temporary = name
	if !inherits {
		return nil
	}
	w.isShared = true
	if err := copyOwner(w.File, old); err != nil {
		return refusef("not replacing %s, because its owner and group could not be kept (%w): "+
			"remove it first, or choose another name", w.claim.path, errors.Unwrap(err))
	}
	if err := copyACL(w.File, target); err != nil {
		return err
	}
	return w.Chmod(old.Mode().Perm())
}

// Conceal turns on [Options.Secret] for a file that is being written. The content is copied to a new file, since a
// change of mode would not stop a process that already has it open.
func (w *Writer) Conceal() error {
	c := w.claim
	c.options.Secret = true
	if !w.isShared {
		return nil
	}
	begun, err := os.Open(cmp.Or(w.temporary, c.target))
	if err != nil {
		return WriteError(c.path, err)
	}
	defer begun.Close()
	next, err := c.Create()
	if err != nil {
		return err
	}
	defer next.Discard()
	if _, err := io.Copy(next.File, begun); err != nil {
		return WriteError(c.path, err)
	}
	if w.temporary == "" {
		if err := next.rename(c.target); err != nil {
			return WriteError(c.path, err)
		}
		next.temporary = ""
	}
	*w, *next = *next, *w
	return nil
}

// IsStream reports whether what is written is passed on at once, and cannot be taken back.
func (w *Writer) IsStream() bool { return w.claim.target == "" }

// Divert sends a file that is not yet published to another claim's name, on the same file system.
func (w *Writer) Divert(to *Claim) { w.claim = to }

// Publish gives the file its name while it is still being written.
func (w *Writer) Publish() error {
	if w.temporary == "" {
		return nil
	}
	c := w.claim
	g := w.claim.guard
	g.mutex.Lock()
	defer g.mutex.Unlock()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// The session may have come to read the name since it was claimed.
	old, _ := os.Stat(c.target)
	if err := g.check(c.path, c.target, old); err != nil {
		return err
	}
	if c.options.Provisional && !c.published && old != nil && old.Size() > 0 {
		backup := strings.TrimSuffix(w.temporary, ".tmp") + ".old"
		if err := os.Rename(c.target, backup); err != nil {
			return WriteError(c.path, err)
		}
		c.backup = backup
	}
	if err := w.rename(c.target); err != nil {
		if c.backup != "" {
			err = errors.Join(err, os.Rename(c.backup, c.target))
			c.backup = ""
		}
		return WriteError(c.path, err)
	}
	w.temporary = ""
	c.published = true
	if g.written == nil {
		g.written = map[string]fs.FileInfo{}
	}
	g.written[c.target], _ = os.Stat(c.target)
	return nil
}

// Commit completes the file, and publishes it if that is still to do.
func (w *Writer) Commit() error {
	var err error
	if w.temporary != "" {
		err = w.Sync()
	}
	err = errors.Join(err, w.Close())
	w.File = nil
	if err != nil {
		return WriteError(w.claim.path, err)
	}
	return w.Publish()
}

// Discard closes the file, and removes it unless it was published. After Commit it does nothing.
func (w *Writer) Discard() {
	if w.File != nil {
		w.Close()
		w.File = nil
	}
	if w.temporary != "" {
		os.Remove(w.temporary)
		w.temporary = ""
	}
}
