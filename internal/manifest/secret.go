package manifest

import (
	"fmt"
	"strings"
)

const largestSecret = 1 << 20

// lookUp returns a variable, or else the text of the file that NAME_FILE names, as Docker and Kubernetes mount secrets.
func lookUp(lookupEnv func(string) (string, bool), name string) (value string, set bool, err error) {
	value, set = lookupEnv(name)
	path, _ := lookupEnv(name + "_FILE")
	if value != "" || path == "" {
		return value, set, nil
	}
	text, err := readFile(path)
	if err != nil || len(text) > largestSecret { // the path is not shown, as it may be the secret, set in the wrong variable
		return "", false, fmt.Errorf("%s_FILE does not name a readable file of at most %d MiB", name, largestSecret>>20)
	}
	return strings.TrimSuffix(strings.TrimSuffix(string(text), "\n"), "\r"), true, nil
}
