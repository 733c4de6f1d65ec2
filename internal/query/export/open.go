package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zip"
)

// A File is an export, open for reading. It is safe for concurrent use.
type File struct {
	Contents

	file    *os.File
	entries map[string]*zip.File

	// Look-ups tend to stay in one block.
	mu         sync.Mutex
	cachedName string
	cached     []record
}

// maxShards keeps a damaged file from asking for an index per namespace.
const maxShards = 4096

// Open opens an export. Every error names the file.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, entries: map[string]*zip.File{}}
	if err := f.load(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

// Close lets go of the file.
func (f *File) Close() error { return f.file.Close() }

func (f *File) damaged(cause error) error {
	return fmt.Errorf("%s is truncated or damaged (%w): copy or export it again", f.file.Name(), cause)
}

func (f *File) load() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: give one that `swell export` wrote", f.file.Name())
	}
	// A zip's directory is at its end. Its first entry's name is at a fixed place, which outlives a cut.
	const nameAt = 30
	head := make([]byte, nameAt+len(magicName))
	n, _ := f.file.ReadAt(head, 0)
	zipped, err := zip.NewReader(f.file, info.Size())
	if err == nil {
		for _, entry := range zipped.File {
			f.entries[entry.Name] = entry
		}
	}
	switch {
	case f.entries[magicName] != nil:
	case n == 0:
		return fmt.Errorf("%s is empty: copy or export it again", f.file.Name())
	case bytes.HasSuffix(head, []byte(magicName)):
		return f.damaged(errors.New("its list of entries is missing"))
	default:
		return fmt.Errorf("%s is not a Swell log: give a file as `swell export` wrote it", f.file.Name())
	}

	magic, err := f.read(magicName)
	if err != nil {
		return err
	}
	switch format, err := strconv.Atoi(string(bytes.TrimSpace(magic))); {
	case err != nil || format < 1:
		return f.damaged(errors.New("it has no format version"))
	case format > Format:
		return fmt.Errorf("%s has format %d and this Swell reads up to %d: upgrade Swell",
			f.file.Name(), format, Format)
	}
	contents, err := f.read(contentsName)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(contents, &f.Contents); err != nil {
		return f.damaged(err)
	}
	if f.Layout < 1 || f.Layout > maxShards || f.Start < 1 {
		return f.damaged(fmt.Errorf("it claims %d shards and to start at position %d", f.Layout, f.Start))
	}
	return nil
}

// read returns an entry whose checksum is right.
func (f *File) read(name string) ([]byte, error) {
	entry := f.entries[name]
	if entry == nil || entry.UncompressedSize64 > maxBlockBytes {
		return nil, f.damaged(fmt.Errorf("%s is missing or too large", name))
	}
	r, err := entry.Open()
	if err != nil {
		return nil, f.damaged(err)
	}
	defer r.Close()
	content := bytes.NewBuffer(make([]byte, 0, entry.UncompressedSize64+bytes.MinRead))
	if _, err := io.Copy(content, io.LimitReader(r, maxBlockBytes+1)); err != nil {
		return nil, f.damaged(fmt.Errorf("%s: %w", name, err))
	}
	return content.Bytes(), nil
}

// block returns records that are in order, and are those that the contents promise.
func (f *File) block(stream string, n int, promised Block) ([]record, error) {
	name := blockName(stream, n)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cachedName != name {
		content, err := f.read(name)
		if err != nil {
			return nil, err
		}
		records, err := split(content)
		if err == nil && !promised.describes(records) {
			err = fmt.Errorf("%s does not hold %d to %d", name, promised.First, promised.Last)
		}
		if err != nil {
			return nil, f.damaged(err)
		}
		f.cachedName, f.cached = name, records
	}
	return f.cached, nil
}
