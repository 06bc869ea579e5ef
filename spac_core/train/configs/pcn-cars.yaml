# PCN's cars alone.
base: pcn
data:
  categories: [car]
