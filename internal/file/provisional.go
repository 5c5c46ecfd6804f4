package file

import (
	"fmt"
	"os"
)

// yieldTo refuses an input that a provisional file has replaced, or is about
// to, and sees that the input is at its name afterwards. Reading a file that
// replaced nothing is harmless, and lets a session look at its own recording.
func (c *Claim) yieldTo(in *input) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.options.Provisional {
		return nil
	}
	info, _ := os.Stat(c.target)
	if !in.is(c.target, info) {
		return nil
	}
	if !c.published {
		return in.refuse(c.path)
	}
	if c.aside == "" {
		return nil
	}
	// Whatever happens next, releasing the claim must not remove the old file.
	aside := c.aside
	moved := unusedName(c.target, "new")
	c.aside = ""
	err := os.Rename(c.target, moved)
	if err == nil {
		err = os.Rename(aside, c.target)
	}
	if err != nil {
		return fmt.Errorf("%s is both read and recorded to, and what it held is now in %s: %w", c.path, aside, err)
	}
	in.info, _ = os.Stat(c.target)
	c.target = moved
	c.hasMoved = true
	return refusef("not writing over %s, which is an input of this session: it is as it was, and the recording is in %s",
		c.path, moved)
}

// MovedTo returns where a provisional file went when it gave its name back, or "".
func (c *Claim) MovedTo() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.hasMoved {
		return ""
	}
	return c.target
}

// Spare gives what a provisional file replaced a name of its own, which it returns, or "" if there was nothing.
func (c *Claim) Spare() (string, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.aside == "" {
		return "", nil
	}
	name := unusedName(c.target, "old")
	return name, c.moveAside(name)
}

// Undo puts back what a provisional file replaced, and reports whether there was anything.
func (c *Claim) Undo() (bool, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.aside == "" {
		return false, nil
	}
	return true, c.moveAside(c.target)
}

// moveAside leaves the old file where it is if it fails, and says where.
func (c *Claim) moveAside(name string) error {
	aside := c.aside
	c.aside = ""
	if err := os.Rename(aside, name); err != nil {
		return fmt.Errorf("what %s held is now in %s: %w", c.path, aside, err)
	}
	return nil
}
