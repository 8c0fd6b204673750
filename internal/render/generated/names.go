package generated

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"

	"github.com/google/uuid"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
)

// nameAlphabets leave out upper case, which few names may have.
var nameAlphabets = map[string]string{"randAlphaNum": letters + digits, "randAlpha": letters, "randNumeric": digits}

// seedNames derives the random part of each object's name from a seed. Generated values are not
// cached on disk, and an object must not be created again under a new name at each restart.
func (r *recovery) seedNames(seed string) {
	var pin func(v *value, place string)
	pin = func(v *value, place string) {
		for i, parent := range v.parents {
			pin(parent, fmt.Sprint(place, " ", i))
		}
		if _, pinned := r.pins[v]; pinned || r.stored[v] {
			return
		}
		if text := seeded(v, place); text != "" {
			r.pins[v] = text
		}
	}
	count := 0
	for _, d := range r.documents {
		for _, v := range r.probe.valuesIn(d.GetName()) {
			count++
			pin(v, fmt.Sprint(seed, " ", count))
		}
	}
}

// seeded returns a result of the value's function, or "" for a function that is not random.
func seeded(v *value, seed string) string {
	stream := rand.NewChaCha8(sha256.Sum256([]byte(seed)))
	if v.function == "uuidv4" {
		return uuid.Must(uuid.NewRandomFromReader(stream)).String()
	}
	alphabet := nameAlphabets[v.function]
	if alphabet == "" {
		return ""
	}
	text := make([]byte, v.length)
	for i := range text {
		text[i] = alphabet[stream.Uint64()%uint64(len(alphabet))]
	}
	return string(text)
}
