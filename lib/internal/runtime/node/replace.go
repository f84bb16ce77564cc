package node

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replaceFile replaces the file at path, atomically and durably.
func replaceFile(path string, data []byte) error {
	folder := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(folder)); err != nil {
		return err
	}
	// The library syncs the file, but the rename is durable only once the folder is synced too.
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
