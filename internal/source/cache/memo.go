package cache

import (
	"container/list"
	"sync"
	"time"
)

// Memo keeps values in memory, and drops the least recently used when they weigh too much.
type Memo[V any] struct {
	capacity int
	weigh    func(V) int

	mu     sync.Mutex
	weight int
	items  map[string]*list.Element
	order  list.List
}

type item[V any] struct {
	key    string
	value  V
	weight int
	used   time.Time
}

// NewMemo returns a Memo of a capacity. With no weigh function, each value weighs one.
func NewMemo[V any](capacity int, weigh func(V) int) *Memo[V] {
	if weigh == nil {
		weigh = func(V) int { return 1 }
	}
	return &Memo[V]{capacity: capacity, weigh: weigh, items: map[string]*list.Element{}}
}

// Get returns a value, if it is kept.
func (m *Memo[V]) Get(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key)
}

// Put keeps a value, even one that is over the capacity by itself.
func (m *Memo[V]) Put(key string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(key, value)
}

// Ensure returns a value, which create makes at once if it is not kept.
func (m *Memo[V]) Ensure(key string, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found := m.get(key)
	if !found {
		value = create()
		m.put(key, value)
	}
	return value
}

// Expire drops the values that were last used before a time.
func (m *Memo[V]) Expire(before time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.order.Len() > 0 && m.order.Back().Value.(*item[V]).used.Before(before) {
		m.remove(m.order.Back())
	}
}

func (m *Memo[V]) get(key string) (V, bool) {
	element, found := m.items[key]
	if !found {
		var none V
		return none, false
	}
	m.order.MoveToFront(element)
	kept := element.Value.(*item[V])
	kept.used = time.Now()
	return kept.value, true
}

func (m *Memo[V]) put(key string, value V) {
	if element, found := m.items[key]; found {
		m.remove(element)
	}
	kept := &item[V]{key: key, value: value, weight: m.weigh(value), used: time.Now()}
	m.items[key] = m.order.PushFront(kept)
	m.weight += kept.weight
	for m.weight > m.capacity && m.order.Len() > 1 {
		m.remove(m.order.Back())
	}
}

func (m *Memo[V]) remove(element *list.Element) {
	kept := m.order.Remove(element).(*item[V])
	delete(m.items, kept.key)
	m.weight -= kept.weight
}

// Each calls a function with every value. The function must not use the Memo.
func (m *Memo[V]) Each(visit func(V)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, element := range m.items {
		visit(element.Value.(*item[V]).value)
	}
}
