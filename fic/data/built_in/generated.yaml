# The makings of the built-in `facts` tasks, all model-written.
# In every list, entry 4 of each 5 is for `dev` alone and entry 5 for `test` alone.
# A task asks for the name and one to three other fields. No value occurs in two fields of one thing.
requests:
  - Write one sentence about {thing} that mentions its {fields}.
  - I need a single sentence about {thing}, giving its {fields}.
  - Describe {thing} in one sentence. Include its {fields}.
  - Can you write a sentence about {thing} that includes its {fields}?
  - Please give me one sentence about {thing} that states its {fields}.
  - In one sentence, describe {thing} and mention its {fields}.
  - Write a short sentence on {thing} with its {fields} in it.
  - Could you describe {thing} in a sentence, including its {fields}?
  - Draft one sentence describing {thing}. Mention its {fields}.
  - Compose a sentence about {thing}. It should mention its {fields}.
  - Introduce {thing} in a single sentence that gives its {fields}.
  - Make up one sentence about {thing}, and use its {fields}.
  - I would like one sentence on {thing} which covers its {fields}.
  - Put together a one-sentence description of {thing}, with its {fields}.
  - Write a one-line description of {thing} that includes its {fields}.
statements:
  - The {field} is {value}.
  - Its {field} is {value}.
  - "{Field}: {value}."
  - The {field} should be {value}.
  - The {field} will be {value}.
  - For the {field}, use {value}.
  - Also, the {field} is {value}.
  - It has the {field} {value}.
  - Note that its {field} is {value}.
  - As for its {field}, that is {value}.
  - Use {value} as the {field}.
  - The {field} would be {value}.
  - I can tell you that the {field} is {value}.
  - Its {field} happens to be {value}.
  - Oh, and its {field} is {value}.
names:  # a name is one word of each list
  - [Copper, Blue, Olive, Silver, Amber, Red, Little, Golden, Crystal, Iron, Wild, Lucky, Stone, Velvet, Hidden,
     Royal, Sunny, Misty, Crimson, Bright, Happy, Quiet, Emerald, Northern, Marble, Ivory, Gentle, Brave, Scarlet, Frosty]
  - [Kettle, Heron, Branch, Fox, Lantern, Anchor, Swan, Star, Falcon, Willow, Maple, Crown, Bridge, Compass, Meadow,
     Raven, Tiger, Moon, Sparrow, Orchid, Bell, Dragon, Acorn, Otter, Feather, Lotus, Badger, Pearl, Comet, Dolphin]
things:
  a restaurant:
    cuisine: [Italian, Thai, Mexican, Greek, Korean, Indian, French, Turkish, Spanish, Vietnamese,
              Japanese, Lebanese, Brazilian, Ethiopian, Moroccan, Chinese, Cuban, Polish, Peruvian, German]
    town: &towns [Leeds, Denver, Bristol, Toronto, Glasgow, Dublin, Austin, Perth, Oxford, Seattle, Boston,
                  Cardiff, Auckland, Portland, Brighton, Chicago, Belfast, Calgary, Houston, Adelaide, Miami,
                  Liverpool, Sydney, Atlanta, Vancouver, Dallas, Manchester, Detroit, Melbourne, Nashville]
    specialty: [seafood, dumplings, noodles, steak, pancakes, soup, lamb, salads, oysters, curry, duck,
                        sausages, pies, lobster, mushrooms, ribs, waffles, salmon, chicken, crab]
    owner: &people [Maria, James, Sofia, Daniel, Emma, Omar, Alice, Peter, Nina, Thomas, Laura, Carlos, Hannah, Victor, Julia,
                    Henry, Clara, Simon, Lucy, Oscar]
  a band:
    genre: [jazz, punk, folk, reggae, blues, metal, funk, country, disco, soul, gospel, techno, salsa, ska, bluegrass]
    home town: *towns
    singer: *people
    main instrument: [piano, violin, trumpet, banjo, flute, guitar, cello, saxophone, harp, accordion, clarinet, organ, trombone,
                      harmonica, ukulele]
  a museum:
    subject: [dinosaurs, aviation, pottery, photography, astronomy, trains, fashion, medicine, ships, music,
              toys, cinema, computers, sculpture, clocks, insects, mining, maps, geology, textiles]
    city: *towns
    founder: *people
    opening year: &years [1952, 1967, 1974, 1981, 1996, 1958, 1963, 1979, 1985, 1992, 1955, 1971, 1988, 2003, 2011]
  a shop:
    product: [books, flowers, shoes, candles, bicycles, furniture, jewelry, cheese, hats, tea, guitars, soap,
              carpets, cameras, perfume, bread, watches, lamps, honey, wine]
    town: *towns
    owner: *people
    opening year: *years
  a backpack:
    material: [canvas, leather, nylon, denim, cotton, polyester, hemp, wool, suede, linen, silk, rubber, cork, vinyl, felt]
    color: [navy, orange, purple, yellow, green, gray, pink, teal, brown, black, white, beige, maroon, turquoise, khaki]
    designer: *people
    purpose: [hiking, school, travel, camping, cycling, climbing, fishing, skiing, commuting, running, hunting, shopping, sailing,
              tennis, golf]
  a festival:
    theme: [jazz, poetry, chocolate, kites, puppets, opera, balloons, robots, ballet, coffee, comics,
            gardening, magic, dance, theater, comedy, beer, science, yoga, film]
    town: *towns
    founder: *people
    month: [June, October, February, July, September, April, January, August, November, December]
