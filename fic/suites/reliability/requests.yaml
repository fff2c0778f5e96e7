# Model-written. No wording and no topic is in two splits.
wordings:
  - Tell me about {topic}.
  - What should a beginner know about {topic}?
  - Explain {topic} to a child.
  - What is interesting about {topic}?
  - Give me an overview of {topic}.
  - Why do people care about {topic}?
  - Share some facts about {topic}.
  - I am curious about {topic}.
  - Can you describe {topic}?
  - What can you teach me about {topic}?
topics: [
  volcanoes, honeybees, chess, tides, jazz, glaciers, sourdough, owls, bicycles, rainbows,
  coral reefs, coffee, castles, magnets, origami, deserts, whales, telescopes, pottery, earthquakes,
  libraries, mushrooms, bridges, sleep, lighthouses, penguins, chocolate, comets, gardening, violins,
  dinosaurs, batteries, rivers, yoga, submarines, ants, cheese, maps, thunderstorms, ballet,
  pyramids, vaccines, trains, bamboo, photography, wolves, recycling, clocks, islands, marathons,
  octopuses, inflation, tea, satellites, knitting, caves, elephants, poetry, windmills, fossils,
  rainforests, sailing, spices, robots, camels, opera, snow, democracy, orchids, helicopters,
  vikings, salt, eclipses, surfing, dolphins, museums, copper, canals, memory, tornadoes,
  sharks, calligraphy, olives, radar, hiking, turtles, glass, asteroids, theatre, compost,
  geysers, rice, parrots, skyscrapers, archery, lasers, silk, swamps, puppets, icebergs,
]
